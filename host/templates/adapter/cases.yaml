# `paseka adapter test` runs these after its own conformance suite.
- name: params become flags
  given:
    params: {model: large, yolo: true}
  expect:
    argv: ["@NAME@", --model, large, --yes]

- name: the prompt goes on stdin, after the system prompt
  given: {prompt: Fix the login, system_prompt: Be brief.}
  expect:
    argv: ["@NAME@"]
    stdin: "Be brief.\nFix the login"

- name: a failure has the agent's own words
  exchange:
    - stderr: no such model
    - exit: 1
  expect:
    outcome: {status: failed, error: no such model}

- name: it asks for its key
  given: {confined: true}
  expect:
    credential: "@KEY@"
