# Scripted from documentation. None of these agents has been run.
- name: qoder, a run with its params
  adapter: qoder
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
    - &done {stdout: {method: session/update, params: {sessionId: s1, update: {sessionUpdate: agent_message_chunk, content: {type: text, text: Done}}}}}
    - stdout: {id: 4, result: {stopReason: end_turn}}
  expect:
    argv: [qodercli, --acp, --yolo]
    outcome: {status: completed, text: Done, session_id: s1}

- name: qoder, a failed run without yolo
  adapter: qoder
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
    argv: [qodercli, --acp]
    outcome: {status: failed, error: quota exceeded}

- name: qoder, a resume uses session/resume, advertised or not
  adapter: qoder
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
    - sent: {method: session/resume, params: {sessionId: s1}}

- name: qoder, a process that stays after the turn does not change the outcome
  adapter: qoder
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *done
    - stdout: {id: 3, result: {stopReason: end_turn}}
    - signal: 15
  expect:
    outcome: {status: completed, text: Done}

- name: qoder, a bee's own command without --acp is read as text
  adapter: qoder
  given: {command: [qodercli, -p, hello]}
  exchange:
    - stdout: Hello
  expect:
    structured: false
    outcome: {status: completed, text: Hello}
