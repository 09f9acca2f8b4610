# Scripted, in the shapes of the recordings.

- name: a run that is ended in its first wait has the cause and the session
  recording: {stderr: recordings/rate-limit.stderr.txt, signal: 15, stopped: true}
  expect: {outcome: {status: failed, cause: rate_limit, session_id: ses_d4c8c55b2ffekglnQOt4BNGCiR}}

- name: a silent wait of over a minute is left to the host
  given: {stop_at_limit: true}
  exchange:
    - stderr: &limited 'level=ERROR message="stream error" session.id=ses_1 small=false error.error="AI_APICallError: mock failure 429"'
    - wait: 60s
    - stderr: *limited
    - wait: 60s
    - check: unsettled
    - wait: 11s
    - check: settled
    - signal: 15
  expect: {outcome: {status: failed, error: mock failure 429, cause: rate_limit, session_id: ses_1}}

- name: a used-up plan ends the run at once
  given: {stop_at_limit: true}
  exchange:
    - stderr: &used-up 'level=ERROR message="stream error" session.id=ses_1 small=false error.error="AI_APICallError: The usage limit has been reached. Try again in 2h."'
    - check: settled
    - signal: 15
  expect: {outcome: {status: failed, cause: quota, retry_after_ms: 7200000, session_id: ses_1}}

- name: opencode does the waiting if the host cannot
  exchange: [{stderr: *used-up}, {wait: 2m}, {check: unsettled}, {signal: 15}]
  expect: {outcome: {cause: quota}}

- name: the model's answer ends the wait, and its cause
  given: {stop_at_limit: true}
  exchange:
    - stderr: *limited
    - stdout: &start {type: step_start, sessionID: ses_1, part: {}}
    - wait: 2m
    - check: unsettled
    - signal: 9
  expect: {outcome: {status: failed, cause: none}}

- name: a sub-agent's limit does not end the run
  given: {stop_at_limit: true}
  exchange:
    - stdout: *start
    - stderr: 'level=ERROR message="stream error" session.id=ses_2 small=false error.error="AI_APICallError: mock failure 429"'
    - wait: 2m
    - check: unsettled
  expect: {outcome: {cause: none, session_id: ses_1}}

- name: a limit after the answer does not fail the run
  given: {stop_at_limit: true}
  exchange:
    - stdout: *start
    - stdout: {type: text, part: {text: Done.}}
    - stdout: &stop {type: step_finish, part: {reason: stop, tokens: {input: 7}}}
    - stderr: *used-up
  expect: {outcome: {status: completed, text: Done., cause: none}}

- name: the last error has the provider's delay
  exchange:
    - stdout: {type: error, error: {name: APIError, data: {message: busy, statusCode: 529, responseHeaders: {retry-after: "30"}}}}
  expect: {outcome: {cause: overloaded, retry_after_ms: 30000}}

- name: the body tells empty credit from a rate limit
  exchange:
    - stdout: {type: error, error: {name: APIError, data: {message: sorry, statusCode: 429, responseBody: '{"code":"insufficient_quota"}'}}}
  expect: {outcome: {cause: credit}}

- name: an overflow that stays is the cause
  exchange: [{stdout: {type: error, error: {name: ContextOverflowError, data: {message: too much}}}}, {exit: 1}]
  expect: {outcome: {cause: context}}

- name: version 2 names a used-up plan by its type
  adapter: opencodev2
  exchange: [{stdout: {type: error, error: {type: provider.free-limit, message: Switch models., status: 429}}}, {exit: 1}]
  expect: {outcome: {cause: quota}}

- name: an answer's words are no cause
  exchange: [{stdout: *start}, {stdout: {type: text, part: {text: The rate limit is 429.}}}, {exit: 1}]
  expect: {outcome: {status: failed, cause: none}}

- name: the answer to a schema is the model's own text
  given: {output_schema: {type: object}}
  exchange: [{stdout: *start}, {stdout: {type: text, part: {text: '{"ok": true}'}}}, {stdout: *stop}]
  expect: {outcome: {status: completed, text: '{"ok": true}'}}
