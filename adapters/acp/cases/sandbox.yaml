- name: confined, grok has no sandbox of its own and no tools on xAI's side
  adapter: grok
  given: {confined: true}
  expect:
    argv: [grok, --disable-web-search, --no-auto-update, agent, stdio]
    env: {GROK_SANDBOX: "off", GROK_BACKEND_SEARCH: "0", GROK_MANAGED_MCPS_ENABLED: "0", GROK_TELEMETRY_ENABLED: "0"}

- name: confined, kimi neither reports nor updates
  adapter: kimi
  given: {confined: true}
  expect: {env: {KIMI_DISABLE_TELEMETRY: "1", KIMI_CODE_NO_AUTO_UPDATE: "1"}}

- name: confined, hermes reaches only the provider whose key is set
  adapter: hermes
  given: {confined: true, variables: [ANTHROPIC_API_KEY]}
  expect: {credential: ANTHROPIC_API_KEY}
