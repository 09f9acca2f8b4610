# Scripted from documentation. None of these agents has been run.
- name: qwenpaw, a run with its params
  adapter: qwenpaw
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
    argv: [qwenpaw, acp]
    outcome: {status: completed, text: Done, session_id: s1}

- name: qwenpaw, a failed run without yolo
  adapter: qwenpaw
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

- name: qwenpaw, a resume uses session/load, advertised or not
  adapter: qwenpaw
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
    - sent: {method: session/load, params: {sessionId: s1, cwd: /colony, mcpServers: []}}

- name: qwenpaw, its own workspace is a flag, and the project folder goes into _meta
  adapter: qwenpaw
  given: {options: {workspace: /paw}}
  exchange:
    - *init
    - *hello
    - sent: {method: session/new, params: {_meta: {qwenpaw.coding_project_dir: /colony}}}
  expect:
    argv: [qwenpaw, acp, --workspace, /paw]
