- name: a plain run
  given: {system_prompt: Be brief., params: {model: anthropic/claude-sonnet-4-6, reasoning: high, yolo: true}}
  expect:
    argv: [opencode, run, --format, json, --dir, /colony, --auto, --title, 0123456789abcdef,
           --model, anthropic/claude-sonnet-4-6, --variant, high]
    env:
      OPENCODE_CONFIG_CONTENT: {instructions: [/run/system.txt]}
      OPENCODE_PRINT_LOGS: "1"
      OPENCODE_LOG_LEVEL: ERROR
    stdin: Write hello.txt
    credential: ANTHROPIC_API_KEY
    structured: true
    can_emit_events: true
    warnings: []

- name: plan takes away the shell, edits, sub-agents and MCP tools
  given: {params: {plan: true, yolo: true}, extra_args: [--agent, build, --pure], mcp: {docs: {command: srv}}}
  expect:
    argv: [opencode, run, --format, json, --dir, /colony, --title, 0123456789abcdef, --agent, plan, --pure]
    env:
      OPENCODE_CONFIG_CONTENT:
        agent: {plan: {disable: false, permission: {bash: deny, "bash*": deny, "edit*": deny, "task*": deny, "*_*": deny}}}
    can_emit_events: false
    warnings: ["`--agent`", MCP servers are left out]

- name: a bare model is refused
  given: {params: {model: claude-sonnet-4-6}}
  expect: {refused: names no provider}

- name: a lone slash names no provider
  given: {params: {model: /}}
  expect: {refused: names no provider}

- name: a provider without a model leaves the default
  given: {params: {model: openai/}}
  expect:
    argv: [opencode, run, --format, json, --dir, /colony, --title, 0123456789abcdef]
    credential: OPENAI_API_KEY
    warnings: [has no model]

- name: an unusual variant is passed with a warning
  given: {params: {reasoning: bogus}}
  expect: {warnings: [not a usual reasoning level]}

- name: MCP servers and the config file
  given:
    config_file: /etc/agent.json
    mcp:
      docs: {command: srv, args: [a], env: {TOKEN: x}}
      web: {type: http, url: "https://mcp.example", headers: {Authorization: y}}
  expect:
    env:
      OPENCODE_CONFIG: /etc/agent.json
      OPENCODE_CONFIG_CONTENT:
        mcp:
          docs: {type: local, command: [srv, a], environment: {TOKEN: "[secret:TOKEN]"}}
          web: {type: remote, url: "https://mcp.example", headers: {Authorization: "[secret:Authorization]"}}

- name: an empty MCP list cannot be honoured
  given: {mcp: {}}
  expect: {warnings: [cannot be turned off]}

- name: raw output is the answer
  given: {raw: true}
  exchange: [{stdout: Done.}]
  expect:
    argv: [opencode, run, --format, default, --dir, /colony, --title, 0123456789abcdef]
    structured: false
    warnings: [--raw costs]
    outcome: {status: completed, text: Done.}

- name: a command that names no format may print text
  given: {command: [opencode, run, hello]}
  exchange: [{stdout: Done.}]
  expect: {structured: false, outcome: {status: completed, text: Done.}}

- name: the option pins version 1
  given: {agent_version: 2.0.10, options: {version: 1}}
  expect: {argv: [opencode, run, --format, json, --dir, /colony, --title, 0123456789abcdef]}

- name: the id pins version 1
  adapter: opencodev1
  given: {agent_version: 2.0.10}
  recording: {stdout: recordings/success.stdout.jsonl, exit: 0}
  expect:
    argv: [opencode, run, --format, json, --dir, /colony, --title, 0123456789abcdef]
    outcome: {status: completed}
