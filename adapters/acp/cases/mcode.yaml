# Scripted from documentation. None of these agents has been run.
- name: mcode, a run with its params
  adapter: mcode
  given: {params: {yolo: true}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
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
    - stdout: {id: 3, result: {stopReason: end_turn}}
  expect:
    argv: [mcode, acp]
    outcome: {status: completed, text: Done, session_id: s1}

- name: mcode, a failed run without yolo
  adapter: mcode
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
    outcome: {status: failed, error: quota exceeded}

- name: mcode, a resume that is not advertised is rejected
  adapter: mcode
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
  expect:
    outcome: {status: failed, resume: rejected}

- name: mcode, the limit of model calls is a failure
  adapter: mcode
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {id: 3, result: {stopReason: max_turn_requests}}
  expect:
    outcome: {status: failed, error: limit}
