# Scripted from documentation. None of these agents has been run.
- name: zeroclaw, a run with its params
  adapter: zeroclaw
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
    argv: [zeroclaw, acp]
    outcome: {status: completed, text: Done, session_id: s1}

- name: zeroclaw, a failed run without yolo
  adapter: zeroclaw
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

- name: zeroclaw, the alias goes into session/new
  adapter: zeroclaw
  given: {options: {agent_alias: coder}}
  exchange:
    - *init
    - *hello
    - sent: {method: session/new, params: {agentAlias: coder}}

- name: zeroclaw, a missing alias has a hint
  adapter: zeroclaw
  exchange:
    - *init
    - *hello
    - *new
    - stdout: {id: 2, error: {code: -32602, message: agentAlias is required}}
  expect:
    outcome: {status: failed, hint: agent_alias}

- name: zeroclaw, a question gets an error, not one of its answers
  adapter: zeroclaw
  given: {params: {yolo: true}}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout:
        id: p1
        method: session/request_permission
        params: {options: [{optionId: choice-0, kind: allow_once}, {optionId: choice-1, kind: reject_once}]}
    - sent: {id: p1, error: {code: -32603}}
  expect: {warnings: [only a person]}
