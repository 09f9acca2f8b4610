# The real grok 1.0.41 against the mock model, without its notices about set-up and queues.
# No case sets XAI_API_KEY, so each also shows a login with the key that grok has found itself.
- name: grok, a write has the token counts of both model calls
  adapter: grok
  given: {params: {yolo: true}}
  recording: {stdout: recordings/grok-write.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    messages: [{type: thinking}, {type: text}, {type: tool-use, tool: write}, {type: tool-result}, {type: text}]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      memo: {counted-model: mock-model}
      usage: {mock-model: {input: 154, output: 56, cache_read: 3008, cache_write: 0}}

- name: grok, HTTP 400 gives the provider's words
  adapter: grok
  recording: {stdout: recordings/grok-400.stdout.jsonl, exit: 0}
  expect:
    outcome: {status: failed, error: "Internal error: API error (status 400 Bad Request): invalid_request_error: mock failure 400"}

- name: grok, a first response without token counts may be cut off
  adapter: grok
  recording: {stdout: recordings/grok-cut.stdout.jsonl, exit: 0}
  expect:
    warnings: [may be cut off]
    outcome: {status: completed, text: "Done:"}

- name: grok, a denial ends the turn, and the error names the tool
  adapter: grok
  recording: {stdout: recordings/grok-denied.stdout.jsonl, exit: 0}
  expect:
    outcome: {status: failed, error: "lack of permission to use `write`", hint: "yolo: true"}
