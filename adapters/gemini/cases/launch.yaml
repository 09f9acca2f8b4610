- name: the joined prompt goes to stdin
  given: {system_prompt: Be brief., params: {yolo: true, model: m}, extra_args: [--debug]}
  expect:
    argv: [gemini, --output-format, stream-json, --approval-mode, yolo, --model, m, --debug]
    env: {GEMINI_CLI_TRUST_WORKSPACE: "true"}
    stdin: "Be brief.\nWrite hello.txt"
    credential: GEMINI_API_KEY
    structured: true

- name: plan mode cannot be left
  given: {params: {plan: true, yolo: true}}
  expect:
    argv: [gemini, --output-format, stream-json, --approval-mode, plan, --admin-policy, /private/policy.toml]
    files: {/private/policy.toml: exit_plan_mode}
    can_emit_events: true

- name: if it is left after all, the run ends
  given: {params: {plan: true}}
  exchange:
    - stdout: {type: tool_use, tool_name: exit_plan_mode, tool_id: exit_plan_mode__c1}
    - stdout: {type: tool_result, tool_id: exit_plan_mode__c1, status: success}
    - check: settled
    - stdout: {type: result, status: success}
  expect: {outcome: {status: failed, error: left plan mode}}

- name: a command that the policy denies is a warning
  exchange:
    - stdout: {type: tool_use, tool_id: run_shell_command__c1, tool_name: run_shell_command}
    - stdout: {type: tool_result, tool_id: run_shell_command__c1, status: error, error: {type: policy_violation}}
    - stdout: {type: result, status: success}
  expect: {warnings: [denied permission to use run_shell_command], outcome: {status: completed}}

- name: MCP secrets stay out of the workspace
  given:
    params: {yolo: true}
    options: {max_turns: 3}
    mcp: {docs: {command: srv, args: [a], env: {TOKEN: x}}}
  expect:
    argv: [gemini, --output-format, stream-json, --approval-mode, yolo, --allowed-mcp-server-names=docs]
    env: {GEMINI_MCP_VALUE_0: "[secret:TOKEN]"}
    files:
      /colony/.gemini/settings.json:
        model: {maxSessionTurns: 3}
        mcpServers: {docs: {command: srv, args: [a], env: {TOKEN: "${GEMINI_MCP_VALUE_0}"}}}

- name: a settings file selects the home that holds it
  given: {config_file: /srv/ci/.gemini/settings.json}
  expect: {env: {GEMINI_CLI_HOME: /srv/ci}}

- name: a settings file elsewhere cannot be used
  given: {config_file: /srv/other.json}
  expect: {warnings: [is not used]}

- name: a resume sends only the task
  given: {system_prompt: Be brief., prompt: /init again, params: {yolo: true}, resume: {session_id: s1}}
  expect:
    argv: [gemini, --output-format, stream-json, --approval-mode, yolo, --resume, s1]
    stdin: " /init again"

- name: a chat gets its session id beforehand
  given: {chat: true}
  expect:
    argv: [gemini, --approval-mode, default, --session-id, 01234567-89ab-4def-8123-456789abcdef,
           --prompt-interactive=Write hello.txt]
    outcome: {session_id: 01234567-89ab-4def-8123-456789abcdef}

- name: a resumed chat may lose its opening message
  given: {chat: true, resume: {session_id: s1}}
  expect: {warnings: [may drop the opening message], outcome: {session_id: s1}}

- name: allowed commands become a rule
  given: {params: {allow: [npm test, git status]}}
  expect: {files: {/private/policy.toml: "commandPrefix = [\"npm test\",\"git status\"]\ndecision = \"allow\""}}

- name: with a schema, an answer in plain JSON is the text
  given: {output_schema: {type: object}}
  exchange:
    - stdout: {type: message, role: assistant, content: '{"ok":true}'}
    - stdout: {type: result, status: success}
  expect: {outcome: {status: completed, text: '{"ok":true}'}}
