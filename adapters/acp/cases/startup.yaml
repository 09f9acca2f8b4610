# Scripted from the ACP schema, and from what real agents were seen to send.
- name: a whole conversation, with text after the reply and a close
  given: {system_prompt: Be brief.}
  exchange:
    - sent: {jsonrpc: "2.0", id: 1, method: initialize, params: {protocolVersion: 1, clientCapabilities: {}}}
    - stdout: a log line on stdout
    - stdout: {id: 1, result: {protocolVersion: 1, agentCapabilities: {sessionCapabilities: {close: {}}}}}
    - sent: {method: session/new, params: {cwd: /colony, mcpServers: []}}
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
    - sent: {method: session/prompt, params: {sessionId: s1, prompt: [{type: text, text: "Be brief.\n\n---\n\nWrite hello.txt"}]}}
    - check: unsettled
    - &end {stdout: {id: 3, result: {stopReason: end_turn}}}
    - check: settled
    - &done {stdout: {method: session/update, params: {sessionId: s1, update: {sessionUpdate: agent_message_chunk, content: {type: text, text: Done}}}}}
    - timer: quiet
    - check: nothing_sent
    - timer: quiet
    - sent: {method: session/close, params: {sessionId: s1}}
    - timer: close
    - check: stdin_closed
  expect:
    outcome: {status: completed, text: Done, session_id: s1}

- name: a bee's own command speaks the protocol too
  given: {command: [my-agent, --stdio]}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - *opened
    - &prompt {sent: {method: session/prompt}}
    - *done
    - *end
  expect:
    structured: true
    outcome: {status: completed, text: Done}

- name: a command with no prompt is refused
  given: {command: [my-agent], prompt: ""}
  expect: {refused: no prompt}

- name: an agent that takes a system prompt gets it apart from the task
  given: {system_prompt: Be brief.}
  exchange:
    - *init
    - stdout: {id: 1, result: {protocolVersion: 1, agentCapabilities: {sessionCapabilities: {systemPrompt: {}}}}}
    - sent: {params: {systemPrompt: {mode: append, content: [{type: text, text: Be brief.}]}}}
    - *opened
    - sent: {params: {prompt: [{text: Write hello.txt}]}}

- name: a prompt that looks like a command reaches the model as text
  given: {prompt: " /init the database"}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - sent: {params: {prompt: [{text: "Task:\n /init the database"}]}}

- name: a stalled request is named
  exchange:
    - *init
    - *hello
    - *new
    - cancel: handshake
    - signal: 15
  expect:
    outcome: {status: failed, error: did not answer `session/new`, session_id: ""}

- name: a program that is no ACP agent fails with its own words
  exchange:
    - *init
    - stderr: unknown command
    - exit: 0
  expect:
    outcome: {status: failed, error: unknown command, hint: ACP server}

- name: another version of the protocol is refused
  exchange:
    - *init
    - stdout: {id: 1, result: {protocolVersion: 2}}
    - check: stdin_closed
  expect:
    outcome: {status: failed, error: version 2}

- name: the chosen login method is sent
  given: {options: {auth_method: key}}
  exchange:
    - *init
    - &logins {stdout: {id: 1, result: {protocolVersion: 1, authMethods: [{id: key}, {id: oauth}]}}}
    - sent: {method: authenticate, params: {methodId: key}}
    - stdout: {id: 2, result: {}}
    - *new

- name: a missing login lists the methods
  exchange:
    - *init
    - *logins
    - *new
    - stdout: {id: 2, error: {code: -32000, message: Authentication required}}
  expect:
    outcome: {status: failed, error: Authentication required, hint: "key, oauth"}

- name: MCP servers of a transport that is not advertised are left out
  given:
    mcp:
      docs: {command: srv, args: [a], env: {TOKEN: x}}
      old: {type: sse, url: "https://mcp.example/sse"}
      web: {type: http, url: "https://mcp.example", headers: {Authorization: y}}
  exchange:
    - *init
    - stdout: {id: 1, result: {protocolVersion: 1, agentCapabilities: {mcpCapabilities: {http: true}}}}
    - sent:
        params:
          mcpServers:
            - {name: docs, command: srv, args: [a], env: [{name: TOKEN, value: "[secret:TOKEN]"}]}
            - {type: http, name: web, url: "https://mcp.example", headers: [{name: Authorization}]}
  expect: {warnings: [no sse transport]}

- name: the model is set before the effort, whose levels depend on it
  given: {params: {model: big, reasoning: high}}
  exchange:
    - *init
    - *hello
    - *new
    - &options
      stdout:
        id: 2
        result:
          sessionId: s1
          configOptions:
            - {id: llm, category: model, currentValue: small, options: [{group: all, options: [{value: small}, {value: big}]}]}
            - {id: effort, category: thought_level, currentValue: low, options: [{value: low}]}
    - sent: {method: session/set_config_option, params: {sessionId: s1, configId: llm, value: big}}
    - stdout: {id: 3, result: {configOptions: [{id: effort, category: thought_level, options: [{value: low}, {value: high}]}]}}
    - sent: {method: session/set_config_option, params: {configId: effort, value: high}}
    - stdout: {id: 4, result: {configOptions: [{id: effort, currentValue: high}]}}
    - *prompt
    - stdout: {id: 5, result: {stopReason: end_turn, usage: {inputTokens: 5, outputTokens: 2}}}
  expect:
    warnings: []
    outcome: {status: completed, usage: {big: {input: 5, output: 2}}}

- name: without a model option the older method is used
  given: {params: {model: big}}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - sent: {method: session/set_model, params: {sessionId: s1, modelId: big}}
    - &ok3 {stdout: {id: 3, result: {}}}
    - *prompt

- name: a model that is not taken fails the run before the prompt
  given: {params: {model: huge}}
  exchange:
    - *init
    - *hello
    - *new
    - *options
    - sent: {params: {value: huge}}
    - stdout: {id: 3, error: {code: -32602, message: model not found}}
    - check: nothing_sent
  expect:
    outcome: {status: failed, error: model not found, hint: "small, big", session_id: ""}

- name: a level that is not offered only warns
  given: {params: {reasoning: high}}
  exchange:
    - *init
    - *hello
    - *new
    - *options
    - *prompt
  expect: {warnings: [this model takes low]}

- name: a mode that the agent accepts but does not list fails the run
  given: {options: {mode: fast}}
  exchange:
    - *init
    - *hello
    - *new
    - stdout: {id: 2, result: {sessionId: s1, modes: {currentModeId: default, availableModes: [{id: default}, {id: plan}]}}}
    - sent: {method: session/set_mode, params: {modeId: fast}}
    - *ok3
  expect:
    outcome: {status: failed, error: no such mode, hint: "default, plan"}
