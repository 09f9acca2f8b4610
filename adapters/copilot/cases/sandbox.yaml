- name: confined, copilot has no sandbox of its own and no tools on GitHub's side
  given: {confined: true, agent_version: 1.0.102}
  expect:
    argv: [copilot, --output-format, json, --no-ask-user, --session-id, 01234567-89ab-4def-8123-456789abcdef,
           --disable-builtin-mcps, --no-sandbox, --no-remote-export, --excluded-tools=web_search,
           --disable-client-telemetry, --usage-output-file, /private/usage.json]
    env: {COPILOT_AUTO_UPDATE: "false"}

- name: an older version is not given the flag for telemetry
  given: {confined: true, agent_version: 1.0.90}
  expect:
    argv: [copilot, --output-format, json, --no-ask-user, --session-id, 01234567-89ab-4def-8123-456789abcdef,
           --disable-builtin-mcps, --no-sandbox, --no-remote-export, --excluded-tools=web_search,
           --usage-output-file, /private/usage.json]

- name: a provider that needs no key is still the one to reach
  given: {variables: [COPILOT_PROVIDER_BASE_URL]}
  expect: {credential: COPILOT_PROVIDER_API_KEY}

- name: a provider may take a bearer token
  given: {variables: [COPILOT_PROVIDER_BASE_URL, COPILOT_PROVIDER_BEARER_TOKEN]}
  expect: {credential: COPILOT_PROVIDER_BEARER_TOKEN}

- name: among several keys, with no provider, GitHub's is the one in use
  given: {variables: [COPILOT_GITHUB_TOKEN, COPILOT_PROVIDER_API_KEY, COPILOT_PROVIDER_BEARER_TOKEN]}
  expect: {credential: COPILOT_GITHUB_TOKEN}
