- name: the joined prompt goes to stdin
  given: {system_prompt: Be brief., params: {yolo: true, model: m, reasoning: high}, extra_args: [--no-color]}
  expect:
    argv: [copilot, --output-format, json, --no-ask-user, --allow-all, --model, m, --reasoning-effort, high,
           --session-id, 01234567-89ab-4def-8123-456789abcdef, --usage-output-file, /private/usage.json, --no-color]
    stdin: "Be brief.\nWrite hello.txt"
    credential: COPILOT_GITHUB_TOKEN
    structured: true
    can_emit_events: true

- name: a resume in plan mode
  given: {params: {plan: true, yolo: true}, resume: {session_id: s1}}
  expect:
    argv: [copilot, --output-format, json, --no-ask-user, --plan, --resume=s1, --usage-output-file, /private/usage.json]
    can_emit_events: false

- name: autopilot would carry the plan out
  given: {params: {plan: true}, extra_args: [--mode, autopilot]}
  expect: {refused: approve its own plan}

- name: an inherited approval does not outvote yolo
  given: {variables: [COPILOT_ALLOW_ALL]}
  expect: {env: {COPILOT_ALLOW_ALL: null}, warnings: [yolo is off]}

- name: a provider's own key is the credential where it is set
  given: {variables: [COPILOT_PROVIDER_API_KEY]}
  expect: {credential: COPILOT_PROVIDER_API_KEY}

- name: MCP servers go into a private file
  given: {mcp: {docs: {command: srv, env: {TOKEN: x}}}}
  expect:
    files: {/private/mcp.json: {mcpServers: {docs: {type: local, command: srv, env: {TOKEN: "[secret:TOKEN]"}}}}}
    warnings: [in its own config]

- name: a config file selects its folder
  given: {config_file: /srv/copilot/config.json}
  expect: {env: {COPILOT_HOME: /srv/copilot}}

- name: a chat gets its session id beforehand
  given: {chat: true}
  expect:
    argv: [copilot, --session-id, 01234567-89ab-4def-8123-456789abcdef, --interactive=Write hello.txt]
    outcome: {session_id: 01234567-89ab-4def-8123-456789abcdef}

- name: allowed commands become rules, unless they have a rule's own syntax
  given: {params: {allow: [npm test, "ls *"]}}
  expect:
    argv: [copilot, --output-format, json, --no-ask-user, "--allow-tool=shell(npm test:*)",
           --session-id, 01234567-89ab-4def-8123-456789abcdef, --usage-output-file, /private/usage.json]
    warnings: ["`ls *` is not allowed"]
