# Scripted from runs of gemini 0.72.0.

- name: a used-up quota has its time
  exchange:
    - stdout: &init {type: init, session_id: s1}
    - stdout:
        type: result
        status: error
        error: {message: "[API Error: You have exhausted your capacity on this model. Your quota will reset after 7200s.]"}
    - exit: 173
  expect: {outcome: {status: failed, cause: quota, retry_after_ms: 7200000, session_id: s1}}

- name: the exit code tells what the words leave out
  exchange: [{stdout: {type: result, status: error, error: {message: "[API Error: Later.]"}}}, {exit: 247}]
  expect: {outcome: {cause: overloaded}}

- name: a key that Google rejects with HTTP 400
  exchange: [{stdout: {type: result, status: error, error: {message: "[API Error: API key not valid.]"}}}, {exit: 144}]
  expect: {outcome: {cause: auth}}

- name: a request that would not fit
  exchange: [{stdout: {type: result, status: success, stats: {models: {}}}}]
  expect: {outcome: {cause: context}}

- name: a run that is ended during a retry has its cause
  exchange:
    - stdout: *init
    - stderr: &busy "Attempt 4 failed with status 503. Retrying with backoff..."
    - signal: 15
  expect: {outcome: {cause: overloaded}}

- name: an answer ends the retry, and its words are no cause
  exchange:
    - stderr: *busy
    - stdout: {type: message, role: assistant, content: The rate limit is in limits.rs.}
    - signal: 15
  expect: {outcome: {cause: none}}

- name: gemini gives up on a long wait, and names it
  given: {stop_at_limit: true}
  exchange:
    - stdout: *init
    - stderr: "Attempt 1 failed: slow down. Retrying after 5826ms..."
    - check: unsettled
    - stdout: {type: result, status: error, error: {message: "[API Error: slow down\nSuggested retry after 200s.]"}}
    - exit: 173
  expect: {outcome: {status: failed, cause: rate_limit, retry_after_ms: 200000, session_id: s1}}
