# codex 0.177.3 against the mock model, which serves 154 uncached input tokens, 3008 cached ones and 56 of
# output over its two steps. Notices about the machine are cut out.
- name: a turn that writes a file
  recording: {stdout: recordings/success.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    messages:
      - {type: thinking, content: The user wants a file.}
      - {type: text, content: I will write the file.}
      - {type: tool-use, tool: apply_patch, input: {changes: [{path: /colony/hello.txt}]}}
      - {type: tool-result}
      - {type: text, content: "Done: wrote hello.txt."}
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 01a2ad84-1829-7491-885a-b5940527c574
      usage: {gpt-5.5: {input: 154, output: 56, cache_read: 3008, cache_write: 0}}

- name: under plan the write is declined, with a warning
  given: {params: {plan: true}}
  recording: {stdout: recordings/plan.stdout.jsonl, exit: 0}
  expect:
    warnings: [plan is on]
    outcome: {status: completed}

- name: a resumed turn counts only its own tokens
  given: {resume: {session_id: 01a2ad84-1829-7491-885a-b5940527c574}}
  recording: {stdout: recordings/resume.stdout.jsonl, exit: 0}
  expect:
    messages: [{type: text, content: "Done: wrote hello.txt."}]
    outcome: {status: completed, usage: {gpt-5.5: {input: 53, output: 19, cache_read: 2005}}}

- name: HTTP 401 fails the turn, though the process exits 0
  recording: {stdout: recordings/http-401.stdout.jsonl, exit: 0}
  expect:
    outcome: {status: failed, error: mock failure 401, hint: codex login}

- name: an interrupted turn keeps its usage
  given: {params: {yolo: true}}
  recording: {stdout: recordings/timeout.stdout.jsonl, exit: 0}
  expect:
    outcome: {status: aborted, usage: {gpt-5.5: {input: 101, output: 37, cache_read: 1003}}}
