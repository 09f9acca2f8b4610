# Scripted from documentation and users' reports. No real cursor was run.

- name: the answer leaves out the narration, and lingering changes nothing
  exchange:
    - stdout: &init {type: system, subtype: init, session_id: s1}
    - stdout: {type: thinking, subtype: delta, text: Hmm.}
    - stdout: {type: assistant, message: {content: [{type: text, text: Looking.}]}}
    - stdout: {type: tool_call, subtype: started, call_id: "c1\nfc_1",
               tool_call: {readToolCall: {args: {path: a.txt}}, toolCallId: c1}}
    - stdout: {type: tool_call, subtype: completed, call_id: c1,
               tool_call: {readToolCall: {result: {success: {content: hi}}}}}
    - stdout: 'stdout: {"type":"assistant","message":{"content":[{"type":"output_text","text":"Done."}]}}'
    - stdout: {type: result, subtype: success, result: Looking.Done.,
               usage: {inputTokens: 7, outputTokens: 3, cacheReadTokens: 2, cacheWriteTokens: 1}}
    - check: settled
    - signal: 15
  expect:
    messages:
      - {type: thinking, content: Hmm.}
      - {type: text, content: Looking.}
      - {type: tool-use, tool: read, callId: c1}
      - {type: tool-result, callId: c1, output: '{"content":"hi"}'}
      - {type: text, content: Done.}
    outcome:
      status: completed
      text: Done.
      session_id: s1
      usage: {unknown: {input: 7, output: 3, cache_read: 2, cache_write: 1}}

- name: older builds
  exchange:
    - stdout: {type: tool_use, tool_name: grep, tool_id: c1, parameters: {pattern: x}}
    - stdout: {type: tool_result, tool_id: c1, output: none}
    - stdout: {type: result, subtype: success, result: Done., inputTokens: 7, outputTokens: 3}
  expect:
    messages: [{type: tool-use, tool: grep}, {type: tool-result, output: none}]
    outcome: {status: completed, text: Done., usage: {unknown: {input: 7, output: 3}}}

- name: a rejected call is a warning
  exchange:
    - stdout: {type: tool_call, subtype: completed, call_id: c1,
               tool_call: {shellToolCall: {result: {rejected: {command: make}, isBackground: false}}}}
    - stdout: &done {type: result, subtype: success, result: Done.}
  expect: {warnings: [denied permission to use its shell tool], outcome: {status: completed}}

- name: an error result fails
  exchange: [{stdout: {type: result, subtype: success, is_error: true, result: Out of credit.}}]
  expect: {outcome: {status: failed, error: Out of credit.}}

- name: exit 0 without a result fails
  exchange: [{stdout: *init}, {stdout: {type: system, subtype: error, message: Connection lost.}}]
  expect: {outcome: {status: failed, error: Connection lost., session_id: s1}}

- name: the trust question ends the run
  exchange: [{stderr: "⚠ Workspace Trust Required"}, {check: settled}]
  expect: {outcome: {status: failed, error: Workspace Trust Required, hint: "trust: true"}}

- name: a missing login has a hint
  exchange: [{stderr: "Error: Authentication required."}, {exit: 1}]
  expect: {outcome: {status: failed, hint: CURSOR_API_KEY}}

- name: a resume that lands in a new chat warns
  given: {resume: {session_id: old}}
  exchange: [{stdout: *init}, {stdout: *done}]
  expect: {warnings: [without its history], outcome: {status: completed, session_id: s1}}

- name: a failed resume gives no verdict
  given: {resume: {session_id: old}}
  exchange: [{exit: 1}]
  expect: {outcome: {status: failed, resume: unknown}}

- name: a custom command may print text
  given: {command: [agent, -p, hello]}
  exchange: [{stdout: Hi.}]
  expect: {outcome: {status: completed, text: Hi.}}
