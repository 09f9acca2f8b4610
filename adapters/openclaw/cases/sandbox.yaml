- name: a confined run neither updates nor reports, and its model picks the key
  given: {confined: true, params: {model: anthropic/claude-sonnet-4-6}}
  expect:
    env: {OPENCLAW_NO_AUTO_UPDATE: "1", DO_NOT_TRACK: "1", OPENCLAW_OFFLINE: "1"}
    credential: ANTHROPIC_API_KEY
    warnings: []

- name: the model of a named agent picks the key
  given: {params: {model: ops}, options: {model_override: google/m}}
  expect: {credential: GEMINI_API_KEY}

- name: a Gateway cannot be confined
  given: {confined: true, options: {mode: gateway}}
  expect: {refused: outside the sandbox}
