# Scripted from runs of gemini 0.72.0.

- name: the answer is kept if gemini then exits with 1
  exchange:
    - stdout: &init {type: init, session_id: s1}
    - stdout: {type: message, role: assistant, content: Done.}
    - stdout: {type: result, status: success}
    - exit: 1
  expect: {outcome: {status: failed, error: exit code 1, text: Done.}}

- name: a success for which no model was asked fails
  exchange:
    - stdout: *init
    - stdout: {type: message, role: user, content: A very long prompt}
    - stdout: &nothing {type: result, status: success, stats: {total_tokens: 0, tool_calls: 0, models: {}}}
  expect: {outcome: {status: failed, error: without asking a model, hint: fit the context, text: ""}}

- name: a run without a model names gemini's warning if there was one
  exchange:
    - stdout: *init
    - stdout: {type: error, severity: warning, message: "Agent execution blocked: not today"}
    - stdout: *nothing
  expect: {outcome: {status: failed, error: "without asking a model: Agent execution blocked: not today"}}

- name: the output may end inside the echo of a huge prompt
  exchange:
    - stdout: *init
    - stdout: '{"type":"message","role":"user","content":"word word wo'
  expect: {outcome: {status: failed, error: gave no result, hint: fit the context}}

- name: an empty reply fails
  exchange:
    - stdout: *init
    - stdout: {type: result, status: success, stats: {models: {m: {total_tokens: 0}}}}
  expect: {outcome: {status: failed, error: turn was empty}}

- name: a timeout names the rate limit
  given: {timeout: 1m}
  exchange:
    - stdout: *init
    - stderr: "Attempt 1 failed with status 429. Retrying with backoff... _ApiError: {}"
    - wait: 1m
    - signal: 15
  expect: {outcome: {error: "(rate limit) with status 429"}}

- name: a retry notice may span two lines
  given: {timeout: 1m}
  exchange:
    - stdout: *init
    - stderr: "Attempt 1 failed: mock failure 429"
    - stderr: Suggested retry after 4s.. Retrying after 5676ms...
    - wait: 1m
    - signal: 15
  expect: {outcome: {error: "(rate limit or overload): mock failure 429"}}

- name: a rate limit is not taken for a bad key
  exchange:
    - stdout: {type: result, status: error, error: {message: "Please wait, or switch to another /auth method"}}
    - exit: 173
  expect: {outcome: {status: failed, hint: rate limit}}
