# Recorded from omp 18.2.3 against a mock model, with the messages that `agent_end` repeats cut out.

- name: omp writes a file without yolo
  adapter: omp
  given: {params: {model: anthropic/claude-sonnet-4-6}}
  recording: {stdout: recordings/omp-success.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    messages: [{type: thinking}, {type: text}, {type: tool-use, tool: write}, {type: tool-result}, {type: text}]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 01a2b373-1403-774c-af71-d70fd03b1731
      usage: {claude-sonnet-4-6: {input: 154, output: 56, cache_read: 3008, cache_write: 518}}

- name: omp fails on HTTP 400
  adapter: omp
  recording: {stdout: recordings/omp-http-400.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, error: mock failure 400}}

- name: omp's cut stream is no answer
  adapter: omp
  recording: {stdout: recordings/omp-stream-cut.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, error: stream ended before message_stop, text: ""}}

- name: omp says that it lacks a session
  adapter: omp
  given: {resume: {session_id: 11111111-2222-4333-8444-555555555555}}
  recording: {stderr: recordings/omp-resume-unknown.stderr.txt, exit: 1}
  expect: {outcome: {status: failed, resume: rejected}}
