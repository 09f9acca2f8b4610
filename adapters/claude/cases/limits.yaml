- name: allow becomes claude's rules, unless a command would break out of one
  adapter: claude
  given: {params: {allow: [npm test, "ls *", "a,Edit"]}}
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, acceptEdits,
           --allowedTools, "Bash(paseka event emit:*)", "Bash(npm test:*)"]
    warnings: ["`ls *` is left out", "`a,Edit` is left out"]

- name: allow becomes qwen's rules
  adapter: qwen
  given: {params: {allow: [npm test]}}
  expect:
    argv: [qwen, --output-format, stream-json, --approval-mode, default,
           --allowed-tools, run_shell_command(paseka event emit), run_shell_command(npm test)]

- name: codebuddy is granted an allowed command, and no second one
  adapter: codebuddy
  given: {params: {allow: [npm test]}}
  exchange:
    - sent: Write hello.txt
    - stdout: {type: control_request, request_id: r1, request: {subtype: can_use_tool, tool_name: Bash, input: {command: npm test -- a}}}
    - sent: {response: {request_id: r1, response: {allowed: true}}}
    - stdout: {type: control_request, request_id: r2, request: {subtype: can_use_tool, tool_name: Bash, input: {command: npm test; make}}}
    - sent: {response: {request_id: r2, response: {allowed: false}}}
    - stdout: {type: control_request, request_id: r3, request: {subtype: can_use_tool, tool_name: mcp__a__b, input: {command: npm test}}}
    - sent: {response: {request_id: r3, response: {allowed: false}}}

- name: claude takes a schema without its draft, and its structured output is the answer
  adapter: claude
  given: &typed {params: {yolo: true}, output_schema: {$schema: "https://json-schema.org/draft/2020-12/schema", type: object}}
  exchange: [{stdout: {type: result, subtype: success, result: Sent., structured_output: {ok: true}}}]
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, bypassPermissions,
           --json-schema, '{"type":"object"}']
    outcome: {status: completed, text: '{"ok":true}'}

- name: a schema with a keyword that the agent would refuse is left to the prompt
  adapter: claude
  given: {params: {yolo: true}, output_schema: {type: object, properties: {a: {x-note: 1}}}}
  expect: &no_schema {argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, bypassPermissions]}

- name: so is a schema of a list
  adapter: claude
  given: {params: {yolo: true}, output_schema: {type: array}}
  expect: *no_schema

- name: qwen's answer in text stands, though qwen calls it an error
  adapter: qwen
  given: *typed
  exchange:
    - stdout: {type: assistant, message: {content: [{type: text, text: '{"ok": true}'}]}}
    - stdout: &plain {type: result, subtype: error_during_execution, is_error: true,
                      error: {message: 'Model produced plain text instead of calling the tool. Output preview: "rate limit"'}}
    - exit: 1
  expect:
    argv: [qwen, --output-format, stream-json, --approval-mode, yolo, --json-schema, '{"type":"object"}']
    outcome: {status: completed, text: '{"ok": true}'}

- name: with no answer that error stands, and its preview names no cause
  adapter: qwen
  given: *typed
  exchange: [{stdout: *plain}, {exit: 1}]
  expect: {outcome: {status: failed, cause: none}}

- name: claude keeps to a budget itself
  adapter: claude
  given: {params: {yolo: true}, budget_usd: 0.001}
  recording: {stdout: recordings/max-budget.stdout.jsonl, exit: 1}
  expect:
    argv: [claude, -p, --output-format, stream-json, --verbose, --permission-mode, bypassPermissions,
           --max-budget-usd, "0.001", --include-partial-messages]
    outcome: {status: failed, over_budget: true, cause: none}

- name: a call's true output is counted once, before any result
  adapter: claude
  exchange:
    - stdout: &block {type: assistant, message: {id: m1, model: m, usage: {input_tokens: 101, output_tokens: 1}}}
    - stdout: &end {type: stream_event, api_message_id: m1, event: {type: message_delta, usage: {input_tokens: 101, output_tokens: 37}}}
    - stdout: *block
    - stdout: *end
    - signal: 9
  expect: {outcome: {usage: {m: {input: 101, output: 37}}}}
