# Scripted. The retry notices follow runs of claude 2.1.358 and qwen 0.24.4.

- name: claude keeps its answer if it then exits with 1
  adapter: claude
  exchange: &crash
    - stdout: &init {type: system, subtype: init, session_id: s1}
    - stdout: &done {type: result, subtype: success, is_error: false, result: done, session_id: s1}
    - exit: 1
  expect: &kept {outcome: {status: failed, error: exit code 1, text: done}}

- name: codebuddy keeps its answer if it then exits with 1
  adapter: codebuddy
  exchange: *crash
  expect: *kept

- name: qwen keeps its answer if it then exits with 1
  adapter: qwen
  exchange: *crash
  expect: *kept

- name: the answer outlasts a later turn that is killed
  adapter: claude
  exchange: [{stdout: *init}, {stdout: *done}, {stdout: *init}, {signal: 9}]
  expect: {outcome: {status: failed, text: done}}

- name: the answer outlasts a later turn that fails
  adapter: claude
  exchange:
    - stdout: *done
    - stdout: *init
    - stdout: {type: result, subtype: success, is_error: true, result: "API Error: 500"}
  expect: {outcome: {status: failed, error: "API Error: 500", text: done}}

- name: the answer outlasts a later turn that is empty
  adapter: claude
  exchange:
    - stdout: *done
    - stdout: *init
    - stdout: &empty {type: result, subtype: success, result: "", usage: {input_tokens: 0, output_tokens: 0}}
  expect: {outcome: {status: completed, text: done}}

- name: a message of claude's own does not replace the answer
  adapter: claude
  exchange:
    - stdout: {type: assistant, message: {model: m, content: [{type: text, text: Mine.}]}}
    - stdout: &aside {type: assistant, message: {model: <synthetic>, content: [{type: text, text: No response requested.}]}}
    - stdout: &aside_result {type: result, subtype: success, result: No response requested.}
  expect: {outcome: {status: completed, text: Mine.}}

- name: a message of claude's own does not hide an empty turn
  adapter: claude
  exchange: [{stdout: *init}, {stdout: *aside}, {stdout: *aside_result}]
  expect: {outcome: {status: failed, error: "no model answered: No response requested.", text: ""}}

- name: one of claude's own commands needs no model
  adapter: claude
  given: {command: [claude, -p, /cost, --output-format, stream-json]}
  exchange:
    - stdout: {type: assistant, message: {model: <synthetic>, content: [{type: text, text: Nothing spent.}]}}
    - stdout: {type: result, subtype: success, result: Nothing spent., local_command: cost}
  expect: {outcome: {status: completed, text: Nothing spent.}}

- name: an empty turn of claude fails
  adapter: claude
  exchange: &silence [{stdout: *init}, {stdout: *empty}]
  expect: &refused {outcome: {status: failed, error: turn was empty}}

- name: an empty turn of codebuddy fails
  adapter: codebuddy
  exchange: *silence
  expect: *refused

- name: an empty turn of qwen fails
  adapter: qwen
  exchange: *silence
  expect: *refused

- name: a message of claude's own is the cause if no result comes
  adapter: claude
  exchange:
    - stdout: *init
    - stdout: {type: assistant, message: {model: <synthetic>,
                      content: [{type: text, text: Weekly limit reached; it resets on Monday}]}}
    - exit: 1
  expect: {outcome: {status: failed, error: "gave no result: Weekly limit reached; it resets on Monday", text: ""}}

- name: a message of claude's own is the cause if the result names none, and it gets its hint
  adapter: claude
  exchange:
    - stdout: {type: assistant, message: {model: <synthetic>, content: [{type: text, text: Not logged in}]}}
    - stdout: {type: result, subtype: error_during_execution, is_error: true}
    - exit: 1
  expect: {outcome: {status: failed, error: Not logged in, hint: ANTHROPIC_API_KEY}}

- name: a timeout of claude names the rate limit
  adapter: claude
  given: {timeout: 1m}
  exchange:
    - stdout: *init
    - stdout: {type: system, subtype: api_retry, attempt: 1, retry_delay_ms: 5522, error_status: 429, error: rate_limit}
    - wait: 1m
    - check: stopped
    - signal: 15
  expect: {outcome: {error: "rate limit, HTTP 429"}}

- name: a timeout of qwen names the rate limit from stderr
  adapter: qwen
  given: {timeout: 1m}
  exchange:
    - stdout: *init
    - stderr: "Retrying in 60s (attempt 1/10): [API Error: 429 slow down]"
    - stdout: {type: system, subtype: retry, data: {attempt: 1, maxRetries: 10, delayMs: 60000}}
    - wait: 1m
    - signal: 15
  expect: {outcome: {error: "rate limit: [API Error: 429 slow down]"}}

- name: a background task has the tool's limit, not the idle one, until it ends
  adapter: claude
  exchange:
    - stdout: *init
    - stdout: &call {type: assistant, message: {content: [{type: tool_use, id: c1, name: Bash, input: {}}]}}
    - stdout: &listed {type: system, subtype: background_tasks_changed, tasks: [{task_id: t1}]}
    - stdout: &started {type: system, subtype: task_started, task_id: t1, tool_use_id: c1, is_backgrounded: true}
    - stdout: &returned {type: user, message: {content: [{type: tool_result, tool_use_id: c1, content: Started.}]}}
    - stdout: *listed
    - wait: 31m
    - check: running
    - stdout: {type: system, subtype: task_notification, task_id: t1, tool_use_id: c1, status: completed}
    - wait: 31m
    - check: stopped

- name: a listing without the task ends it too
  adapter: claude
  exchange:
    - stdout: *call
    - stdout: *started
    - stdout: *returned
    - wait: 31m
    - check: running
    - stdout: {type: system, subtype: background_tasks_changed, tasks: []}
    - wait: 31m
    - check: stopped

- name: the digest of a system prompt is the one that stored sessions hold
  adapter: claude
  given: {system_prompt: "Be brief, and write tests."}
  exchange: [{stdout: *done}]
  expect: {outcome: {memo: {system-prompt: 628fc3c2d66105de}}}
