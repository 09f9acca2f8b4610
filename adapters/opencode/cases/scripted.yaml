# Scripted. No real deveco or codearts was run.

- name: reasoning is added to the output, and the last step settles the run
  exchange:
    - stdout: &start {type: step_start, sessionID: ses_1, part: {}}
    - stdout: &text {type: text, part: {text: Done.}}
    - check: unsettled
    - stdout: &stop {type: step_finish, part: {reason: stop, tokens: {input: 7, output: 3, reasoning: 2, total: 12}}}
    - check: settled
    - signal: 15
  expect: {outcome: {status: completed, text: Done., usage: {unknown: {input: 7, output: 5}}}}

- name: an old version's output already holds the reasoning
  exchange:
    - stdout: *start
    - stdout: {type: step_finish, part: {reason: stop, tokens: {input: 7, output: 3, reasoning: 2, total: 10}}}
  expect: {outcome: {usage: {unknown: {output: 3}}}}

- name: a step after the answer takes it back
  exchange: [{stdout: *start}, {stdout: *stop}, {stdout: *start}, {check: unsettled}]
  expect: {outcome: {status: failed, error: stopped before it finished}}

- name: a stop after a tool call needs another step
  exchange:
    - stdout: *start
    - stdout: {type: tool_use, part: {tool: read, callID: c1, state: {status: completed, output: ok}}}
    - stdout: *stop
    - check: unsettled
  expect: {outcome: {status: failed}}

- name: an empty last step is no answer
  exchange: [{stdout: *start}, {stdout: {type: step_finish, part: {reason: stop}}}]
  expect: {outcome: {status: failed, error: reply was empty}}

- name: a few cut streams are survived
  exchange:
    - stdout: *start
    - stdout: &cut {type: step_finish, part: {reason: unknown}}
    - stdout: *start
    - stdout: *cut
    - stdout: *start
    - stdout: *text
    - stdout: *stop
  expect: {outcome: {status: completed, text: Done.}}

- name: version 2 is detected, and runs on a server of its own
  given: {agent_version: 2.0.10, system_prompt: Be brief., params: {model: openai/m, reasoning: high, yolo: true}}
  exchange: [{stdout: *start}, {stdout: *text}, {stdout: *stop}]
  expect:
    argv: [opencode, run, --format, json, --standalone, --auto, --title, 0123456789abcdef, --model, "openai/m#high"]
    stdin: "Be brief.\nWrite hello.txt"
    outcome: {status: completed, text: Done.}

- name: version 2 takes the variant inside the model
  adapter: opencodev2
  given: {params: {model: openai/m, reasoning: high}}
  exchange: [{stdout: *start}, {stdout: *text}, {stdout: *stop}]
  expect:
    argv: [opencode, run, --format, json, --standalone, --title, 0123456789abcdef, --model, "openai/m#high"]
    outcome: {status: completed}

- name: version 2 cannot enforce plan
  given: {options: {version: 2}, params: {plan: true}}
  expect: {refused: cannot be enforced}

- name: version 2 says what it cannot take
  given: {agent_version: 2.0.10, config_file: /etc/agent.json, mcp: {docs: {command: srv}}, params: {reasoning: high}}
  expect: {warnings: [config file is not applied, "`mcp_config` is not applied", "`reasoning` is not applied"]}

- name: version 2 exits 1 after an error that it recovered from
  adapter: opencodev2
  exchange:
    - stdout: *start
    - stdout: &error {type: error, sessionID: ses_1, error: {type: unknown, message: overloaded}}
    - stdout: *start
    - stdout: *text
    - stdout: *stop
    - exit: 1
  expect: {warnings: [recovered from an error], outcome: {status: completed, text: Done.}}

- name: version 2 fails on an error that it did not recover from
  adapter: opencodev2
  exchange: [{stdout: *start}, {stdout: *error}, {exit: 1}]
  expect: {outcome: {status: failed, error: overloaded}}

- name: a session on the user's server is interrupted on cancel
  adapter: opencodev2
  given: {extra_args: [--server, "http://127.0.0.1:1"]}
  exchange: [{stdout: *start}, {cancel: timeout}, {step: {name: interrupt, error: refused}}, {signal: 15}]
  expect:
    argv: [opencode, run, --format, json, --title, 0123456789abcdef, --server, "http://127.0.0.1:1"]
    warnings: [outside this run's environment, may still be running]

- name: a chat on version 2
  adapter: opencodev2
  given: {chat: true, params: {model: openai/m, yolo: true}}
  expect:
    argv: [opencode, --standalone, --auto, --prompt=Write hello.txt]
    steps: []
    warnings: [has no flag for them in a chat]

- name: deveco takes the prompt as its last argument
  adapter: deveco
  given: {system_prompt: Be brief., params: {model: deveco/m, reasoning: high, yolo: true}, extra_args: [--pure]}
  exchange: [{stdout: *start}, {stdout: *text}, {stdout: *stop}]
  expect:
    argv: [deveco, run, --format, json, --dir, /colony, --dangerously-skip-permissions, --model, deveco/m,
           --variant, high, --pure, --, "Be brief.\nWrite hello.txt"]
    outcome: {status: completed, text: Done., session_id: ses_1}

- name: deveco fails on an error despite exit 0
  adapter: deveco
  given: {resume: {session_id: ses_1}}
  exchange: [{stdout: {type: error, error: {name: UnknownError, data: {message: not signed in}}}}]
  expect: {outcome: {status: failed, error: not signed in, resume: unknown}}

- name: codearts takes the prompt on stdin, and MCP servers
  adapter: codearts
  given: {system_prompt: Be brief., params: {model: m, yolo: true}, mcp: {docs: {command: srv}}}
  exchange: [{stdout: *start}, {stdout: *text}, {stdout: *stop}]
  expect:
    argv: [codearts, run, --format, json, --auto, --model, m]
    stdin: "Be brief.\nWrite hello.txt"
    env: {OPENCODE_CONFIG_CONTENT: {mcp: {docs: {type: local, command: [srv]}}}}
    outcome: {status: completed, text: Done.}

- name: codearts printing no event is no success
  adapter: codearts
  exchange: [{stdout: Please sign in first.}]
  expect: {outcome: {status: failed, error: without asking the model}}

- name: an error fails the pinned version 1 whatever its exit code
  adapter: opencodev1
  exchange:
    - stdout: *start
    - stdout: {type: error, error: {name: APIError, data: {message: the model is overloaded}}}
  expect: {outcome: {status: failed, error: the model is overloaded}}
