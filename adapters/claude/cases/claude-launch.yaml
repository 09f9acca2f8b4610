- name: by default edits are accepted, and the one command allowed is event emit
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, acceptEdits,
           --allowedTools, "Bash(paseka event emit:*)"]
    stdin: Write hello.txt
    credential: ANTHROPIC_API_KEY
    structured: true
    can_emit_events: true
    warnings: []

- name: every param, then the extra arguments
  given:
    system_prompt: Be brief.
    params: {model: opus, yolo: true, reasoning: high}
    options: {max_turns: 3, settings: /etc/claude.json}
    extra_args: [--bare]
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, bypassPermissions,
           --model, opus, --effort, high, --append-system-prompt-file, /run/system.txt, --max-turns, "3",
           --settings, /etc/claude.json, --bare]
    warnings: []

- name: plan wins over yolo, and no classifier approves commands
  given: {params: {plan: true, yolo: true}}
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, plan,
           --settings, '{"useAutoModeDuringPlan":false}', --allowedTools, "Bash(paseka event emit:*)"]

- name: a settings file displaces the plan setting, with a warning
  given: {params: {plan: true}, options: {settings: /etc/claude.json}}
  expect: {warnings: [useAutoModeDuringPlan]}

- name: a vendor prefix and an unknown effort pass through, with warnings
  given: {params: {model: anthropic/claude-sonnet-4, reasoning: minimal, yolo: true}}
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, bypassPermissions,
           --model, anthropic/claude-sonnet-4, --effort, minimal]
    warnings: ["calls it `claude-sonnet-4`", "`minimal` is not one of"]

- name: a leading slash does not run a command
  given: {prompt: /clear the cache}
  expect: {stdin: " /clear the cache"}

- name: a prompt that teaches the heredoc form gets the form that is allowed
  given: {system_prompt: Be brief., prompt: "paseka event emit --stdin <<'EOF'"}
  expect:
    files: {/private/system.txt: "Be brief.\n\nIn this session a heredoc"}
    stdin: "paseka event emit --stdin <<'EOF'"

- name: yolo as root warns
  given: {root: true, params: {yolo: true}}
  expect: {warnings: [IS_SANDBOX=1]}

- name: yolo as root in a sandbox does not
  given: {root: true, params: {yolo: true}, variables: [IS_SANDBOX]}
  expect: {warnings: []}

- name: the variables of an outer session are removed
  expect:
    env: {CLAUDECODE: null, CLAUDE_CODE_ENTRYPOINT: null, CLAUDE_CODE_SESSION_ID: null}

- name: MCP servers go into a private file
  given:
    params: {yolo: true}
    mcp:
      docs: {command: srv, args: [a], env: {TOKEN: x}}
      web: {type: http, url: "https://mcp.example", headers: {Authorization: y}}
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, bypassPermissions,
           --mcp-config, /private/mcp.json, --strict-mcp-config]
    files:
      /private/mcp.json:
        mcpServers:
          docs: {command: srv, args: [a], env: {TOKEN: "[secret:TOKEN]"}}
          web: {type: http, url: "https://mcp.example", headers: {Authorization: "[secret:Authorization]"}}

- name: a .claude.json selects its folder
  given: {config_file: /srv/lab/.claude.json}
  expect: {env: {CLAUDE_CONFIG_DIR: /srv/lab}, warnings: []}

- name: a config folder
  given: {config_file: /srv/claude}
  expect: {env: {CLAUDE_CONFIG_DIR: /srv/claude}}

- name: a config file of another name cannot be used
  given: {config_file: /srv/other.json}
  expect: {warnings: [/srv/other.json is not used]}

- name: a resume with another system prompt turns the snapshot off
  given: {params: {yolo: true}, system_prompt: New., resume: {session_id: abc, memo: {system-prompt: old}}}
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, bypassPermissions,
           --append-system-prompt-file, /run/system.txt, --system-prompt-snapshot, "off", --resume, abc]

- name: raw output
  given: {raw: true, params: {yolo: true}}
  exchange: [{stdout: Done.}]
  expect:
    argv: [claude, -p, --output-format, text, --permission-mode, bypassPermissions]
    structured: false
    warnings: [no usage]
    outcome: {status: completed, text: Done.}

- name: raw output cannot be steered
  given: {raw: true, steerable: true}
  expect: {refused: steered}

- name: a chat gets its session id beforehand
  given: {chat: true, prompt: "- fix it", params: {yolo: true}}
  expect:
    argv: [claude, --permission-mode, bypassPermissions, --session-id, 01234567-89ab-4def-8123-456789abcdef,
           --, "- fix it"]
    outcome: {session_id: 01234567-89ab-4def-8123-456789abcdef}

- name: a chat is resumed
  given: {chat: true, prompt: "", params: {yolo: true}, resume: {session_id: abc}}
  expect:
    argv: [claude, --permission-mode, bypassPermissions, --resume, abc]
    outcome: {session_id: abc}

- name: a custom chat command names its session
  given: {chat: true, command: [claude, --resume, abc]}
  expect: {outcome: {session_id: abc}}

- name: a custom command that names no format may print text
  given: {command: [claude, -p, hello]}
  exchange: [{stdout: Hi.}]
  expect: {structured: false, outcome: {status: completed, text: Hi.}}

- name: a custom command that names no format may print events
  given: {command: [wrapper]}
  exchange: [{stdout: {type: result, subtype: success, is_error: true, result: No credit.}}]
  expect: {outcome: {status: failed, error: No credit.}}
