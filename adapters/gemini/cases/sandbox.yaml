- name: confined, gemini has no web tools and no sandbox of its own, even with yolo
  given: {confined: true, params: {yolo: true}, variables: [GEMINI_API_KEY]}
  expect:
    argv: [gemini, --output-format, stream-json, --approval-mode, yolo, --admin-policy, /private/policy.toml]
    env: {GEMINI_SANDBOX: "false"}
    files: {/private/policy.toml: "[\"google_web_search\", \"web_fetch\"]\ndecision = \"deny\""}
    credential: GEMINI_API_KEY

- name: confined, plan mode still cannot be left
  given: {confined: true, params: {plan: true}}
  expect: {files: {/private/policy.toml: exit_plan_mode}}

- name: a confined chat has no web tools either
  given: {confined: true, chat: true}
  expect: {files: {/private/policy.toml: google_web_search}}

- name: a base URL in an empty home needs the kind of login
  given: {confined: true, variables: [GEMINI_API_KEY, GOOGLE_GEMINI_BASE_URL]}
  expect: {files: {/colony/.gemini/settings.json: {security: {auth: {selectedType: gemini-api-key}}}}}

- name: Vertex AI has a key of its own
  given: {confined: true, variables: [GOOGLE_GENAI_USE_VERTEXAI]}
  expect: {credential: GOOGLE_API_KEY}
