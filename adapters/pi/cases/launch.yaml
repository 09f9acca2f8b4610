- name: a plain run
  given: {system_prompt: Be brief., params: {model: anthropic/claude-sonnet-4-6, reasoning: high}}
  expect:
    argv: [pi, -p, --mode, json, --session-dir, /run/pi-sessions, --session-id, 0123456789abcdef,
           --append-system-prompt, /run/system.txt, --provider, anthropic, --model, claude-sonnet-4-6, --thinking, high]
    stdin: Write hello.txt
    credential: ANTHROPIC_API_KEY
    structured: true
    can_emit_events: true
    warnings: []

- name: the model is split at its first slash only
  given: {params: {model: "openrouter/deepseek/deepseek-r1:free"}}
  expect:
    argv: [pi, -p, --mode, json, --session-dir, /run/pi-sessions, --session-id, 0123456789abcdef,
           --provider, openrouter, --model, "deepseek/deepseek-r1:free"]
    credential: OPENROUTER_API_KEY

- name: a bare model has no provider
  given: {params: {model: composer-2.5}}
  expect:
    argv: [pi, -p, --mode, json, --session-dir, /run/pi-sessions, --session-id, 0123456789abcdef, --model, composer-2.5]

- name: a provider without a model becomes a scope
  given: {params: {model: google/}}
  expect:
    argv: [pi, -p, --mode, json, --session-dir, /run/pi-sessions, --session-id, 0123456789abcdef, --models, "google/**"]
    credential: GEMINI_API_KEY

- name: an unknown reasoning level is refused
  given: {params: {reasoning: bogus}}
  expect: {refused: no reasoning level `bogus`}

- name: plan offers only reading tools, whatever else is set
  given:
    params: {plan: true}
    extra_args: [--tools, "read,bash", -t, write, --offline]
    mcp: {docs: {command: srv}}
  expect:
    argv: [pi, -p, --mode, json, --session-dir, /run/pi-sessions, --session-id, 0123456789abcdef,
           --tools, "read,grep,find,ls", --no-mcp, --offline]
    can_emit_events: false
    warnings: [MCP servers are left out, "`--tools`", "`-t`"]

- name: extra words that would join the prompt are dropped
  given: {extra_args: [--approve, stray, "@notes.md", --skill, review, --tools, -write]}
  expect:
    argv: [pi, -p, --mode, json, --session-dir, /run/pi-sessions, --session-id, 0123456789abcdef,
           --approve, --skill, review, --tools, -write]
    warnings: ["`stray`", "`@notes.md`"]

- name: a prompt that starts with a slash is no command
  given: {prompt: " /mcp is broken"}
  expect: {stdin: "Task:\n /mcp is broken"}

- name: a resume uses the first run's folder
  given: {resume: {session_id: abc, memo: {session-dir: /first/pi-sessions}}}
  expect:
    argv: [pi, -p, --mode, json, --session-dir, /first/pi-sessions, --session, abc]
    outcome: {memo: {session-dir: /first/pi-sessions}}

- name: a config file stands for its folder
  given: {config_file: /etc/pi/settings.json}
  expect: {env: {PI_CODING_AGENT_DIR: /etc/pi}}

- name: a config folder is used as it is
  given: {config_file: /etc/pi}
  expect: {env: {PI_CODING_AGENT_DIR: /etc/pi}}

- name: a config file that pi would not read is reported
  given: {config_file: /etc/agent.json}
  expect: {warnings: [is not applied]}

- name: MCP servers come through an extension, with their secrets apart
  given:
    mcp:
      docs: {command: srv, args: [a], env: {TOKEN: x}}
  expect:
    argv: [pi, -p, --mode, json, --session-dir, /run/pi-sessions, --session-id, 0123456789abcdef,
           --no-mcp, --extension, /private/pi-mcp.mjs]
    files:
      /private/pi-mcp.mjs: createMcpExtension
      /private/pi-mcp.json: '[{"name":"docs","config":{"command":"srv","args":["a"],"env":{"TOKEN":"[secret:TOKEN]"}}}]'

- name: an empty MCP list turns pi's own servers off
  given: {mcp: {}}
  expect:
    argv: [pi, -p, --mode, json, --session-dir, /run/pi-sessions, --session-id, 0123456789abcdef, --no-mcp]

- name: an SSE server is refused
  given: {mcp: {old: {type: sse, url: "https://mcp.example"}}}
  expect: {refused: over sse}

- name: raw output is the answer
  given: {raw: true}
  exchange: [{stdout: Done.}]
  expect:
    argv: [pi, -p, --mode, text, --session-dir, /run/pi-sessions, --session-id, 0123456789abcdef]
    structured: false
    warnings: [--raw costs]
    outcome: {status: completed, text: Done., session_id: 0123456789abcdef}

- name: a chat knows its session from the start, and an at sign names no file
  given: {chat: true, prompt: "@alice please fix"}
  expect:
    argv: [pi, --session-dir, /run/pi-sessions, --session-id, 0123456789abcdef, --, "Task:\n@alice please fix"]
    outcome: {session_id: 0123456789abcdef, memo: {session-dir: /run/pi-sessions}}

- name: a chat resumes with no prompt
  given: {chat: true, prompt: "", resume: {session_id: abc, memo: {session-dir: /first/pi-sessions}}}
  expect:
    argv: [pi, --session-dir, /first/pi-sessions, --session, abc]
    outcome: {session_id: abc}

- name: a chat's own command names the session
  given: {chat: true, command: [pi, --session-id, mine]}
  expect: {outcome: {session_id: mine}}

- name: a command that names no mode may print text
  given: {command: [my-pi]}
  exchange: [{stdout: Done.}]
  expect: {structured: false, outcome: {status: completed, text: Done.}}
