- name: without yolo the one command allowed is event emit
  adapter: qwen
  expect:
    argv: [qwen, --output-format, stream-json, --approval-mode, default,
           --allowed-tools, run_shell_command(paseka event emit)]
    stdin: Write hello.txt
    can_emit_events: true

- name: every param
  adapter: qwen
  given: {system_prompt: "- Be brief.", params: {yolo: true, model: m}, options: {max_turns: 3}, resume: {session_id: s1}}
  expect:
    argv: [qwen, --output-format, stream-json, --approval-mode, yolo, --model, m,
           --append-system-prompt=- Be brief., --max-session-turns, "3", --resume, s1]

- name: plan mode cannot emit events
  adapter: qwen
  given: {params: {plan: true}}
  expect:
    argv: [qwen, --output-format, stream-json, --approval-mode, plan]
    can_emit_events: false

- name: only the given MCP servers load
  adapter: qwen
  given: {params: {yolo: true}, mcp: {web: {type: http, url: "https://mcp.example"}}}
  expect:
    argv: [qwen, --output-format, stream-json, --approval-mode, yolo, --mcp-config, /private/mcp.json,
           --allowed-mcp-server-names=web]
    files: {/private/mcp.json: {mcpServers: {web: {httpUrl: "https://mcp.example"}}}}

- name: any settings file can be the config
  adapter: qwen
  given: {config_file: /etc/ci.json}
  expect: {env: {QWEN_CODE_SYSTEM_SETTINGS_PATH: /etc/ci.json}}

- name: a chat
  adapter: qwen
  given: {chat: true, params: {yolo: true}}
  expect:
    argv: [qwen, --approval-mode, yolo, --session-id, 01234567-89ab-4def-8123-456789abcdef,
           --prompt-interactive=Write hello.txt]
