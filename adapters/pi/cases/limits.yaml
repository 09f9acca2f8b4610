# Scripted, in the shapes of the recordings.

- name: a run that is ended in a retry keeps its cause
  given: {stop_at_limit: true}
  exchange:
    - stdout: &retry {type: auto_retry_start, delayMs: 2000, errorMessage: '529 {"type":"overloaded_error"}'}
    - check: unsettled
    - stdout: {type: agent_start}
    - stdout: {type: auto_retry_end, finalError: Retry cancelled}
    - signal: 15
  expect: {outcome: {status: failed, cause: overloaded}}

- name: the model's answer ends the cause
  exchange:
    - stdout: *retry
    - stdout: {type: agent_start}
    - stdout: {type: message_update, assistantMessageEvent: {type: text_delta, delta: The rate limit is 429.}}
    - signal: 9
  expect: {outcome: {status: failed, cause: none}}

- name: a used-up plan ends the run at once, and keeps the session
  given: {stop_at_limit: true}
  exchange:
    - stdout: {type: session, id: s1}
    - stdout: &used-up
        {type: auto_retry_start, delayMs: 2000, errorMessage: You have hit your ChatGPT usage limit. Try again in ~90 min.}
    - check: settled
    - stdout: {type: agent_start}
    - signal: 15
  expect: {outcome: {status: failed, error: usage limit, cause: quota, retry_after_ms: 5400000, session_id: s1}}

- name: the agent does the waiting if the host cannot
  exchange: [{stdout: *used-up}, {check: unsettled}, {stdout: {type: agent_start}}, {signal: 15}]
  expect: {outcome: {cause: quota}}

- name: omp's announced wait of over a minute is left to the host
  adapter: omp
  given: {stop_at_limit: true}
  exchange: [{stdout: {type: auto_retry_start, delayMs: 120000.5, errorMessage: 429 slow down}}, {check: settled}, {signal: 15}]
  expect: {outcome: {status: failed, cause: rate_limit, retry_after_ms: 120000}}

- name: omp passes on the provider's delay
  adapter: omp
  exchange:
    - stdout: {type: message_end, message: {role: assistant, stopReason: error, errorMessage: 429 slow down retry-after-ms=7200000}}
    - stdout: {type: auto_retry_end, finalError: "Provider requested 7200000ms wait, exceeds retry.maxDelayMs (300000ms)."}
    - exit: 1
  expect: {outcome: {cause: rate_limit, retry_after_ms: 7200000}}

- name: pi passes on a delay that it will not wait for
  exchange:
    - stdout:
        type: message_end
        message: {role: assistant, stopReason: error, errorMessage: "Server requested 300s retry delay (max: 60s). 429 slow down"}
  expect: {outcome: {cause: rate_limit, retry_after_ms: 300000}}

- name: empty credit is no rate limit
  exchange:
    - stdout: {type: message_end, message: {role: assistant, stopReason: error, errorMessage: '429 {"code":"insufficient_quota"}'}}
  expect: {outcome: {cause: credit}}

- name: a full context
  exchange: [{stdout: {type: message_end, message: {role: assistant, stopReason: error, errorMessage: 400 prompt is too long}}}]
  expect: {outcome: {cause: context}}

- name: the answer to a schema is the model's own text
  given: {output_schema: {type: object}}
  exchange:
    - stdout: {type: message_end, message: {role: assistant, stopReason: stop, content: [{type: text, text: '{"ok": true}'}]}}
    - stdout: {type: agent_settled}
  expect: {outcome: {status: completed, text: '{"ok": true}', cause: none}}
