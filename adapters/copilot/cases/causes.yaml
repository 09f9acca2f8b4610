# Scripted. A provider's errors follow runs of copilot 1.0.102, and GitHub's follow its schema.

- name: a failed call is closer than the error that follows it
  exchange:
    - stdout: &turn {type: assistant.turn_start, data: {}}
    - stdout: &unpaid {type: model.call_failure, data: {statusCode: 429, errorCode: insufficient_quota, source: top_level}}
    - check: unsettled
    - stdout: {type: session.error, data: {errorType: rate_limit, statusCode: 429}}
    - exit: 1
  expect: {outcome: {status: failed, cause: credit}}

- name: a host that can fall back is told at once
  given: {stop_at_limit: true}
  exchange:
    - stdout: *turn
    - stdout: &limited {type: model.call_failure, data: {statusCode: 429, errorCode: rate_limit_exceeded}}
    - stdout: {type: model.call_failure, data: {errorCode: insufficient_quota, parentToolCallId: c1}}
    - check: unsettled
    - stdout: *unpaid
    - check: settled
    - signal: 15
  expect: {outcome: {status: failed, cause: credit, session_id: 01234567-89ab-4def-8123-456789abcdef}}

- name: a weekly limit is a quota, with its time
  exchange:
    - stdout: {type: session.error, data: {errorType: rate_limit, errorCode: user_weekly_rate_limited}}
    - stdout: {type: auto_mode_switch.requested, data: {retryAfterSeconds: 7200}}
    - exit: 1
  expect: {outcome: {cause: quota, retry_after_ms: 7200000}}

- name: a busy provider
  exchange: [{stdout: {type: session.error, data: {errorType: query, statusCode: 503}}}, {exit: 1}]
  expect: {outcome: {cause: overloaded}}

- name: a full context
  exchange:
    - stdout: {type: model.call_failure, data: {statusCode: 400, errorCode: context_length_exceeded}}
    - stdout: {type: session.error, data: {errorType: query, message: The provider rejected the prompt as too long}}
    - exit: 1
  expect: {outcome: {cause: context}}

- name: a run that is ended during a retry has its cause
  exchange: [{stdout: *turn}, {stdout: *limited}, {signal: 15}]
  expect: {outcome: {cause: rate_limit}}

- name: an answer ends the retry, and its words are no cause
  exchange:
    - stdout: *turn
    - stdout: *limited
    - stdout: {type: assistant.message, data: {content: The server is overloaded.}}
    - signal: 15
  expect: {outcome: {cause: none}}
