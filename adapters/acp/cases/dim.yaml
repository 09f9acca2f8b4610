# Scripted from documentation. None of these agents has been run.
- name: dim, a run with its params
  adapter: dim
  given: {params: {yolo: true, model: big, reasoning: high}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - stdout: {id: 2, result: {sessionId: s1, configOptions: [{id: thought_level, options: [{value: auto}, {value: high}]}]}}
    - sent: {method: session/set_config_option, params: {configId: permission, value: full-access}}
    - stdout: {id: 3, result: {}}
    - sent: {method: session/set_config_option, params: {configId: mode, value: agent}}
    - stdout: {id: 4, result: {}}
    - sent: {method: session/set_model, params: {sessionId: s1, modelId: big}}
    - stdout: {id: 5, result: {}}
    - sent: {method: session/set_config_option, params: {configId: thought_level, value: high}}
    - stdout: {id: 6, result: {}}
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
    - stdout: {id: 7, result: {stopReason: end_turn}}
  expect:
    argv: [dim, acp]
    outcome: {status: completed, text: Done, session_id: s1}

- name: dim, a failed run without yolo
  adapter: dim
  exchange:
    - *init
    - *hello
    - *new
    - stdout: {id: 2, result: {sessionId: s1}}
    - *prompt
    - *ask
    - sent: {id: p1, result: {outcome: {outcome: selected, optionId: deny}}}
    - stdout: {id: 3, error: {code: -32603, message: Internal error, data: quota exceeded}}
  expect:
    outcome: {status: failed, error: quota exceeded}

- name: dim, an old version is turned away
  adapter: dim
  exchange:
    - *init
    - stdout: {id: 1, result: {protocolVersion: 1, agentInfo: {version: 0.3.9}}}
  expect:
    warnings: [read-only without yolo]
    outcome: {status: failed, error: too old}

- name: dim, a held session is tried three more times
  adapter: dim
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
    - &load {sent: {method: session/load, params: {sessionId: s1, cwd: /colony, mcpServers: []}}}
    - stdout: {id: 2, error: {code: -32603, message: held by another process}}
    - timer: unlock
    - *load
    - stdout: {id: 3, error: {code: -32603, message: held by another process}}
    - timer: unlock
    - *load
    - stdout: {id: 4, error: {code: -32603, message: held by another process}}
    - timer: unlock
    - *load
    - stdout: {id: 5, error: {code: -32603, message: held by another process}}
  expect:
    outcome: {status: failed, resume: transient}
