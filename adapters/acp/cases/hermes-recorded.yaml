# The real hermes 0.19.0 against the mock model, without its INFO lines and its notices about tools.
- name: hermes, a write succeeds although the call for a title fails
  adapter: hermes
  given: {params: {yolo: true}}
  recording: {stdout: recordings/hermes-write.stdout.jsonl, stderr: recordings/hermes-write.stderr.txt, exit: 0}
  expect:
    warnings: []
    messages: [{type: thinking}, {type: text}, {type: tool-use, tool: write}, {type: text}]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      usage: {"custom:mock-model": {input: 154, output: 56, cache_read: 3008, cache_write: 0}}

- name: hermes, HTTP 400 is a failure behind a good ending
  adapter: hermes
  recording: {stdout: recordings/hermes-400.stdout.jsonl, stderr: recordings/hermes-400.stderr.txt, exit: 0}
  expect:
    outcome: {status: failed, error: mock failure 400}

- name: hermes, so is a stream that is cut off every time
  adapter: hermes
  recording: &cut {stdout: recordings/hermes-cut.stdout.jsonl, stderr: recordings/hermes-cut.stderr.txt, exit: 0}
  expect:
    outcome: &cut-off {status: failed, error: stream was cut off, cause: network}

- name: hermes is recognised under the id acp too
  recording: *cut
  expect:
    outcome: *cut-off

- name: hermes, a cut stream does not count if a later try gets through
  adapter: hermes
  given: {params: {yolo: true}}
  recording: {stdout: recordings/hermes-write.stdout.jsonl, stderr: recordings/hermes-cut.stderr.txt, exit: 0}
  expect:
    outcome: {status: completed, text: "Done: wrote hello.txt."}
