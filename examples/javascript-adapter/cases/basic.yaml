- name: the prompt goes on stdin, after the system prompt
  given: {prompt: hello, system_prompt: be loud}
  expect:
    argv: [tr, a-z, A-Z]
    stdin: "be loud\nhello"

- name: the output is the answer
  exchange:
    - stdout: HELLO
    - stdout: WORLD
    - exit: 0
  expect:
    messages: [{type: text, content: "HELLO\nWORLD\n"}]
    outcome: {status: completed, text: "HELLO\nWORLD"}

- name: another exit code fails, in the agent's own words
  exchange:
    - stderr: "tr: write error"
    - exit: 1
  expect:
    outcome: {status: failed, error: write error}

- name: a signal fails
  exchange:
    - stdout: HEL
    - signal: 15
  expect:
    outcome: {status: failed}
