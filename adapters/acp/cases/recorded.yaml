# Real agents against the mock model: opencode 1.19.5, gemini 0.72.0, qwen 0.24.4 and copilot 1.0.102.
# Their lists of commands and models are cut short.
- name: opencode reports the tokens of its last model call, and the cost of all
  given: {extra_args: [acp]}
  recording: {stdout: recordings/opencode.stdout.jsonl, exit: 0}
  expect:
    structured: true
    warnings: []
    messages:
      - {type: thinking, content: The user wants a file.}
      - {type: text, content: I will write the file.}
      - {type: tool-use, tool: write, callId: call_b55d982, input: {filePath: /colony/hello.txt}}
      - {type: tool-result, output: Wrote file successfully.}
      - {type: text, content: "Done: wrote hello.txt."}
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: ses_d52f0c79effeJ3f315S7Eyj9j7
      memo: {session-cost: "41469000"}
      usage:
        anthropic/claude-sonnet-4-6: {input: 53, output: 19, cache_read: 2005, cache_write: 307, cost_usd_ticks: 41469000}

- name: gemini counts cache reads in its input, and thoughts apart from its output
  given: {params: {yolo: true}}
  recording: {stdout: recordings/gemini.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    messages:
      - {type: thinking}
      - {type: text, content: I will write the file.}
      - {type: tool-use, tool: edit, input: {path: /colony/hello.txt}}
      - {type: tool-result, output: changed /colony/hello.txt}
      - {type: text, content: "Done: wrote hello.txt."}
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: d838110f-6ca6-4168-804e-e1c20a2869d6
      usage: {gemini-2.5-pro: &served {input: 154, output: 56, cache_read: 3008, cache_write: 0}}

- name: qwen reports each model call
  recording: {stdout: recordings/qwen.stdout.jsonl, exit: 0}
  expect:
    messages: [{type: thinking}, {type: text}, {type: tool-use, tool: write_file}, {type: tool-result}, {type: text}]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      usage: {"$runtime|openai|mock-model(openai)": *served}

- name: copilot counts thoughts in its output
  given: {params: {yolo: true}}
  recording: {stdout: recordings/copilot.stdout.jsonl, exit: 0}
  expect:
    outcome: {status: completed, text: "Done: wrote hello.txt.", usage: {unknown: *served}}

- name: a crash after the turn is a failure
  recording: {stdout: recordings/opencode.stdout.jsonl, exit: 3}
  expect:
    outcome: {status: failed, error: exit code 3}
