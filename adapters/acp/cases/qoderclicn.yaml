# Scripted from documentation. None of these agents has been run.
- name: qoderclicn, a run with its params
  adapter: qoderclicn
  given: {params: {yolo: true, model: big}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
    - sent: {method: session/set_model, params: {sessionId: s1, modelId: big}}
    - stdout: {id: 3, result: {}}
    - &prompt {sent: {method: session/prompt}}
    - &ask
      stdout:
        id: p1
        method: session/request_permission
        params:
          toolCall: {toolCallId: c1, title: Write a.txt, kind: edit}
          options: [{optionId: always, kind: allow_always}, {optionId: once, kind: allow_once}, {optionId: deny, kind: reject_once}]
    - sent: {id: p1, result: {outcome: {outcome: selected, optionId: once}}}
    - stdout: {method: session/update, params: {sessionId: s1, update: {sessionUpdate: agent_message_chunk, content: {type: text, text: Done}}}}
    - stdout: {id: 4, result: {stopReason: end_turn}}
  expect:
    argv: [qoderclicn, --acp, --yolo]
    outcome: {status: completed, text: Done, session_id: s1}

- name: qoderclicn, a failed run without yolo
  adapter: qoderclicn
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *ask
    - sent: {id: p1, result: {outcome: {outcome: selected, optionId: deny}}}
    - stdout: {id: 3, error: {code: -32603, message: Internal error, data: quota exceeded}}
  expect:
    argv: [qoderclicn, --acp]
    outcome: {status: failed, error: quota exceeded}

- name: qoderclicn, a resume uses session/resume, advertised or not
  adapter: qoderclicn
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
    - sent: {method: session/resume, params: {sessionId: s1}}
