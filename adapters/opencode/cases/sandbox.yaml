- name: a confined run neither updates nor searches the web
  given: {confined: true, params: {model: openrouter/vendor/m}}
  expect:
    argv: [opencode, run, --format, json, --dir, /colony, --title, 0123456789abcdef, --model, openrouter/vendor/m]
    credential: OPENROUTER_API_KEY
    env: &confined
      OPENCODE_DISABLE_AUTOUPDATE: "1"
      OPENCODE_DISABLE_MODELS_FETCH: "1"
      OPENCODE_CONFIG_CONTENT: {permission: {"websearch*": deny}}
    warnings: []

- name: version 2 is confined in the same way
  adapter: opencodev2
  given: {confined: true}
  expect: {env: *confined}

- name: a confined chat still gets its side server
  given: {confined: true, chat: true}
  expect: {env: *confined, steps: [serve, create-session, await-server, send-prompt]}

- name: a confined plan stays read-only
  given: {confined: true, params: {plan: true}}
  expect:
    env:
      OPENCODE_CONFIG_CONTENT: {permission: {"websearch*": deny}, agent: {plan: {permission: {"bash*": deny}}}}
