# Scripted exchanges. Those of the real agent are in hermes-recorded.yaml.
- name: hermes, a run with its params
  adapter: hermes
  given: {params: {yolo: true, model: big, reasoning: high}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - stdout: {id: 2, result: {sessionId: s1, configOptions: [{id: reasoning, category: thought_level, options: [{value: high}]}]}}
    - sent: {method: session/set_model, params: {sessionId: s1, modelId: big}}
    - stdout: {id: 3, result: {}}
    - sent: {method: session/set_config_option, params: {configId: reasoning, value: high}}
    - stdout: {id: 4, result: {}}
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
    - stdout: {id: 5, result: {stopReason: end_turn}}
  expect:
    argv: [hermes, acp]
    env: {HERMES_YOLO_MODE: "1"}
    outcome: {status: completed, text: Done, session_id: s1}

- name: hermes, a failed run without yolo
  adapter: hermes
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

- name: hermes, an inherited yolo variable is removed
  adapter: hermes
  expect: {env: {HERMES_YOLO_MODE: null}}

- name: hermes, the model goes into session/new and is not set twice, and remote MCP needs no advertising
  adapter: hermes
  given: {params: {model: big}, mcp: {web: {type: http, url: "https://mcp.example"}}}
  exchange:
    - *init
    - *hello
    - sent: {method: session/new, params: {model: big, mcpServers: [{name: web}]}}
    - stdout: {id: 2, result: {sessionId: s1, models: {currentModelId: big}}}
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: c, title: "terminal: ls", content: [{type: content, content: {text: $ ls}}]}}}
  expect:
    messages: [{type: tool-use, tool: terminal, input: {command: ls}}]

- name: hermes, a new session in place of the old one is a rejection
  adapter: hermes
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
    - &resume {sent: {method: session/resume, params: {sessionId: s1}}}
    - stdout: {id: 2, result: {_meta: {hermes: {sessionProvenance: {acpSessionId: s2}}}}}
  expect:
    outcome: {status: failed, resume: rejected}

- name: hermes, so is a silent refusal
  adapter: hermes
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
    - *resume
    - stdout: {id: 2, result: null}
    - timer: replay
    - *prompt
    - stdout: {id: 3, result: {stopReason: refusal}}
  expect:
    outcome: {status: failed, resume: rejected}
