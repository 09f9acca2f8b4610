- name: a confined claude runs as root, without its own sandbox, web search or connectors
  adapter: claude
  given: {confined: true, root: true, params: {yolo: true}}
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, bypassPermissions,
           --settings, '{"sandbox":{"enabled":false}}', --disallowedTools, WebSearch]
    env: {IS_SANDBOX: "1", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_AUTOUPDATER: "1",
          ENABLE_CLAUDEAI_MCP_SERVERS: "false"}
    credential: ANTHROPIC_API_KEY
    warnings: []

- name: a confined plan stays strict
  adapter: claude
  given: {confined: true, params: {plan: true}}
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, plan,
           --settings, '{"sandbox":{"enabled":false},"useAutoModeDuringPlan":false}', --disallowedTools, WebSearch,
           --allowedTools, "Bash(paseka event emit:*)"]

- name: a token can take the place of claude's key
  adapter: claude
  given: {confined: true, variables: [CLAUDE_CODE_OAUTH_TOKEN]}
  expect: {credential: CLAUDE_CODE_OAUTH_TOKEN}

- name: outside the sandbox only the key is handed on
  adapter: claude
  given: {variables: [CLAUDE_CODE_OAUTH_TOKEN]}
  expect: {credential: ANTHROPIC_API_KEY}

- name: a confined codebuddy takes a token, and has no web search
  adapter: codebuddy
  given: {confined: true, variables: [CODEBUDDY_AUTH_TOKEN], params: {yolo: true}}
  expect:
    argv: [codebuddy, -p, --output-format, stream-json, --input-format, stream-json, --verbose,
           --permission-mode, bypassPermissions,
           --disallowedTools, AskUserQuestion, EnterPlanMode, ExitPlanMode, WebSearch]
    credential: CODEBUDDY_AUTH_TOKEN

- name: a confined qwen needs only its key, and the user learns where that goes
  adapter: qwen
  given: {confined: true, variables: [OPENAI_API_KEY], params: {yolo: true}}
  expect:
    argv: [qwen, --output-format, stream-json, --approval-mode, yolo, --exclude-tools, web_search]
    env: {QWEN_SANDBOX: "false", QWEN_USAGE_STATISTICS_ENABLED: "false",
          QWEN_CODE_SYSTEM_DEFAULTS_PATH: /private/qwen-defaults.json}
    files:
      /private/qwen-defaults.json: {security: {auth: {selectedType: openai}}, general: {enableAutoUpdate: false}}
    warnings: [dashscope.aliyuncs.com]

- name: a confined qwen with an endpoint gives no warning
  adapter: qwen
  given: {confined: true, variables: [OPENAI_API_KEY, OPENAI_BASE_URL], params: {yolo: true}}
  expect: {warnings: []}
