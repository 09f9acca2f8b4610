- name: a confined pi does not look for updates
  given: {confined: true, params: {model: anthropic/claude-sonnet-4-6}}
  expect: {env: {PI_OFFLINE: "1"}, credential: ANTHROPIC_API_KEY, warnings: []}

- name: a confined omp gets its settings after the user's
  adapter: omp
  given: {confined: true, config_file: /etc/omp.yml}
  expect:
    argv: [omp, -p, --mode, json, --session-dir, /run/pi-sessions, --config, /etc/omp.yml, --config, /private/omp-settings.json]
    files:
      /private/omp-settings.json: {web_search: {enabled: false}, startup: {checkUpdate: false}, dev: {autoqa: false}}

- name: omp's own id for a provider picks the key
  adapter: omp
  given: {params: {model: moonshot/m}}
  expect: {credential: MOONSHOT_API_KEY}
