# The recordings are of claude 2.1.358 and qwen 0.24.4 against the mock model. The rest is scripted.

- name: a used-up plan has its reset time, and keeps the session
  adapter: claude
  recording: {stdout: recordings/quota.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, cause: quota, retry_at: 1798522457, session_id: 40e32583-0707-47bd-9523-dedd08125e6d}}

- name: with an API key the same reply is a rate limit
  adapter: claude
  recording: {stdout: recordings/quota-with-key.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, cause: rate_limit}}

- name: a full context
  adapter: claude
  recording: {stdout: recordings/context.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, cause: context}}

- name: claude's rejected key
  adapter: claude
  recording: {stdout: recordings/http-401.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, cause: auth}}

- name: no key
  adapter: claude
  recording: {stdout: recordings/no-key.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, cause: auth}}

- name: a server's error has no cause
  adapter: claude
  recording: {stdout: recordings/http-500.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, cause: none}}

- name: the turn limit has no cause
  adapter: claude
  recording: {stdout: recordings/max-turns.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, cause: none}}

- name: qwen's rejected key
  adapter: qwen
  recording: {stdout: recordings/qwen-http-401.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, cause: auth}}

- name: qwen without an auth type
  adapter: qwen
  exchange: [{stderr: No auth type is selected.}, {exit: 1}]
  expect: {outcome: {cause: auth}}

- name: the cause in claude's own message outlasts a result that says less
  adapter: claude
  exchange:
    - stdout: {type: assistant, error: billing_error, message: {model: <synthetic>, content: [{type: text, text: Top up.}]}}
    - stdout: {type: result, subtype: success, is_error: true, api_error_status: 400, result: Top up.}
  expect: {outcome: {cause: credit}}

- name: the model's words name no cause
  adapter: codebuddy
  exchange:
    - stdout: &reply {type: assistant, message: {model: m, content: [{type: text, text: I added a rate limit.}]}}
    - stdout: {type: result, subtype: error_during_execution, is_error: true, result: I added a rate limit.}
  expect: {outcome: {status: failed, cause: none}}

- name: codebuddy's errors name one
  adapter: codebuddy
  exchange: [{stdout: {type: result, subtype: error_during_execution, is_error: true, errors: [429 Too Many Requests]}}]
  expect: {outcome: {cause: rate_limit}}

- name: a plan that is not full changes no cause
  adapter: claude
  exchange:
    - stdout: {type: rate_limit_event, rate_limit_info: {status: allowed, overageStatus: rejected, resetsAt: 1798281928}}
    - stdout: &short {type: system, subtype: api_retry, retry_delay_ms: 5522, error_status: 429, error: rate_limit}
    - signal: 15
  expect: {outcome: {cause: rate_limit, retry_after_ms: 5522}}

- name: an interrupt keeps the cause of the retries
  adapter: claude
  exchange:
    - stdout: {type: system, subtype: api_retry, error_status: null, error: unknown}
    - stdout: {type: result, subtype: error_during_execution, is_error: true, terminal_reason: aborted_streaming}
  expect: {outcome: {status: aborted, cause: network}}

- name: an answer ends the trouble
  adapter: claude
  exchange: [{stdout: *short}, {stdout: *reply}, {signal: 9}]
  expect: {outcome: {status: failed, cause: none}}

- name: claude sits out a short wait and not a long one, if the host can wait
  adapter: claude
  given: {stop_at_limit: true}
  exchange:
    - stdout: &init {type: system, subtype: init, session_id: s1}
    - stdout: *short
    - check: unsettled
    - stdout: &long {type: system, subtype: api_retry, retry_delay_ms: 90000, error_status: 529, error: overloaded}
    - check: settled
    - signal: 15
  expect: {outcome: {status: failed, cause: overloaded, retry_after_ms: 90000, session_id: s1}}

- name: otherwise claude sits out a long wait too
  adapter: claude
  exchange: [{stdout: *long}, {check: unsettled}]

- name: claude does not retry against a used-up plan, if the host can wait
  adapter: claude
  given: {stop_at_limit: true}
  exchange:
    - stdout: {type: rate_limit_event, rate_limit_info: {status: rejected, resetsAt: 1798281928}}
    - stdout: *short
    - check: settled
    - signal: 15
  expect: {outcome: {cause: quota, retry_at: 1798281928}}

- name: qwen is stopped at its first long wait, if the host can wait
  adapter: qwen
  given: {stop_at_limit: true}
  exchange:
    - stdout: *init
    - stderr: "Retrying in 60s (attempt 1/10): [API Error: 429 slow down]"
    - check: settled
    - stdout: {type: result, subtype: error_during_execution, is_error: true, error: {message: Cancelled}}
    - signal: 15
  expect: {outcome: {status: failed, cause: rate_limit, retry_after_ms: 60000, session_id: s1}}
