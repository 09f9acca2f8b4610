# The recordings are of codex 0.177.3 against the mock model. The rest is scripted from its types.

- name: a used-up plan has its reset time
  recording: {stdout: recordings/quota.stdout.jsonl, exit: 0}
  expect: {outcome: {status: failed, cause: quota, retry_at: 1798522479}}

- name: a rejected key
  recording: {stdout: recordings/http-401.stdout.jsonl, exit: 0}
  expect: {outcome: {cause: auth}}

- name: a limit that lasts ends the run, if the host can wait
  given: {stop_at_limit: true}
  exchange:
    - &hello {stdout: {id: 1, result: {}}}
    - &opened {stdout: {id: 2, result: {thread: {id: t}}}}
    - &began {stdout: {method: turn/started, params: {turn: {id: u}}}}
    - &retry
      stdout:
        method: error
        params:
          willRetry: true
          error: {message: Reconnecting... 1/5, codexErrorInfo: {responseStreamDisconnected: {httpStatusCode: 429}}}
    - wait: 30s
    - *retry
    - check: unsettled
    - wait: 21s
    - check: settled
    - signal: 15
  expect: {outcome: {status: failed, error: sit out, cause: rate_limit, session_id: t}}

- name: an answer ends the trouble
  given: {stop_at_limit: true}
  exchange:
    - *hello
    - *opened
    - *began
    - *retry
    - stdout: {method: item/agentMessage/delta, params: {delta: I added a rate limit.}}
    - wait: 2m
    - check: unsettled
    - signal: 9
  expect: {outcome: {status: failed, cause: none}}

- name: an interrupt keeps the cause of the retries
  exchange:
    - *hello
    - *opened
    - *began
    - *retry
    - wait: 55s
    - check: unsettled
    - stdout: {method: turn/completed, params: {turn: {id: u, status: interrupted}}}
  expect: {outcome: {status: aborted, cause: rate_limit}}

- name: an account with no money is no used-up plan
  exchange:
    - *hello
    - *opened
    - *began
    - stdout:
        method: turn/completed
        params: {turn: {id: u, status: failed, error: {message: Check your plan and billing details., codexErrorInfo: usageLimitExceeded}}}
  expect: {outcome: {status: failed, cause: credit}}

- name: a spend limit
  exchange:
    - *hello
    - *opened
    - *began
    - stdout:
        method: turn/completed
        params: {turn: {id: u, status: failed, error: {message: Refused., codexErrorInfo: projectSpendLimitExceeded}}}
  expect: {outcome: {status: failed, cause: credit}}

- name: a busy server
  exchange:
    - *hello
    - *opened
    - *began
    - stdout:
        method: turn/completed
        params: {turn: {id: u, status: failed, error: {message: Refused., codexErrorInfo: serverOverloaded}}}
  expect: {outcome: {status: failed, cause: overloaded}}

- name: a full context
  exchange:
    - *hello
    - *opened
    - *began
    - stdout:
        method: turn/completed
        params: {turn: {id: u, status: failed, error: {message: Refused., codexErrorInfo: contextWindowExceeded}}}
  expect: {outcome: {status: failed, cause: context}}

- name: an unknown model
  exchange:
    - *hello
    - *opened
    - *began
    - stdout:
        method: turn/completed
        params: {turn: {id: u, status: failed, error: {message: Refused., codexErrorInfo: modelNotFound}}}
  expect: {outcome: {status: failed, cause: model}}

- name: no connection
  exchange:
    - *hello
    - *opened
    - *began
    - stdout:
        method: turn/completed
        params: {turn: {id: u, status: failed, error: {message: Failed., codexErrorInfo: {httpConnectionFailed: {httpStatusCode: null}}}}}
  expect: {outcome: {status: failed, cause: network}}

- name: a server's error has no cause
  exchange:
    - *hello
    - *opened
    - *began
    - stdout:
        method: turn/completed
        params: {turn: {id: u, status: failed, error: {message: Failed., codexErrorInfo: internalServerError}}}
  expect: {outcome: {status: failed, cause: none}}
