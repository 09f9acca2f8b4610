- name: stdout is the answer
  given: {command: [./check.sh]}
  exchange:
    - stdout: one
    - stdout: two
  expect:
    argv: [./check.sh]
    structured: false
    messages: [{type: text, content: "one\ntwo\n"}]
    outcome: {status: completed, text: "one\ntwo"}

- name: the exit code decides
  given: {command: [./check.sh]}
  exchange:
    - stderr: it broke
    - exit: 3
  expect:
    outcome: {status: failed, error: "exit code 3): it broke"}
