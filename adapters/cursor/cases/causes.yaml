# Scripted from users' reports. No real cursor was run.

- name: a used-up plan
  exchange: [{stderr: "Error: You've hit your usage limit"}, {exit: 1}]
  expect: {outcome: {status: failed, cause: quota}}

- name: no login
  exchange: [{stderr: "Error: Authentication required. Please run 'agent login' first."}, {exit: 1}]
  expect: {outcome: {cause: auth}}

- name: a model that the account lacks
  exchange: [{stderr: "Cannot use this model: m"}, {exit: 1}]
  expect: {outcome: {cause: model}}

- name: the code that cursor has for everything names no cause
  exchange: [{stderr: "RetriableError: [resource_exhausted] Error"}, {exit: 1}]
  expect: {outcome: {status: failed, cause: none}}

- name: an error result names one
  exchange: [{stdout: {type: result, is_error: true, result: Out of credit.}}]
  expect: {outcome: {cause: credit}}

- name: an answer ends the trouble, and its words name no cause
  exchange:
    - stdout: &short {type: retry, message: Rate limit. Try again in 5s}
    - stdout: {type: assistant, message: {content: [{type: text, text: I added a rate limit.}]}}
    - stdout: {type: result, is_error: true, result: I added a rate limit.}
  expect: {outcome: {status: failed, cause: none}}

- name: cursor sits out a short wait and not a long one, if the host can wait
  given: {stop_at_limit: true}
  exchange:
    - stdout: {type: system, subtype: init, session_id: s1}
    - stdout: *short
    - check: unsettled
    - stdout: {type: retry, message: Rate limit. Try again in 5m}
    - check: settled
    - signal: 15
  expect: {outcome: {status: failed, cause: rate_limit, retry_after_ms: 300000, session_id: s1}}
