# The recordings and the replies of `opencode api` are of opencode 2.2.5, against a mock model.

- name: version 2 writes a file without yolo
  adapter: opencodev2
  recording: {stdout: recordings/v2-success.stdout.jsonl, exit: 0}
  expect:
    steps: []
    warnings: []
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      usage: {unknown: {input: 154, output: 56, cache_read: 3008, cache_write: 518}}

- name: an error of version 2 has its HTTP status
  adapter: opencodev2
  recording: {stdout: recordings/v2-http-400.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, error: mock failure 400 (HTTP 400)}}

- name: version 2 gets past a cut stream
  adapter: opencodev2
  recording: {stdout: recordings/v2-cut-once.stdout.jsonl, exit: 1}
  expect: {warnings: [ended unexpectedly], outcome: {status: completed, text: "Done: wrote hello.txt."}}

- name: the error of the last try is the cause
  adapter: opencodev2
  exchange:
    - stdout: &start {type: step_start, sessionID: ses_1, part: {}}
    - stdout: {type: error, error: {message: The provider response ended unexpectedly., status: 200}}
    - stdout: *start
    - stdout: {type: error, error: {message: bad key, status: 401}}
    - exit: 1
  expect: {outcome: {status: failed, error: bad key (HTTP 401), hint: api_key_env}}

- name: the loss of a server that the host ended is no cause
  adapter: opencodev2
  exchange:
    - stdout: *start
    - cancel: timeout
    - stdout: {type: error, error: {type: unknown, message: "Transport: ECONNRESET"}}
    - signal: 15
  expect: {messages: [], outcome: {status: failed, error: stopped before it finished}}

- name: a resume first asks for its session
  adapter: opencodev2
  given: {resume: {session_id: ses_1}}
  expect: {steps: [find-session]}

- name: a session that is found is resumed
  adapter: opencodev2
  given: {resume: {session_id: ses_1}, steps: [{name: find-session, output: '{"data":{"id":"ses_1"}}'}]}
  expect:
    argv: &resumed [opencode, run, --format, json, --standalone, --title, 0123456789abcdef, --session, ses_1]
    steps: []
    warnings: []

- name: a session that is gone is rejected, and not made anew
  given:
    agent_version: 2.2.5
    resume: {session_id: ses_1}
    steps: &missing [{name: find-session, error: "exit code 1: HTTP 404 Not Found"}]
  exchange:
    - stdout: {_tag: SessionNotFoundError, sessionID: ses_1, message: "Session not found: ses_1"}
    - stderr: HTTP 404 Not Found
    - exit: 1
  expect:
    argv: [opencode, api, GET, /api/session/ses_1, --standalone]
    outcome: {status: failed, resume: rejected, session_id: ""}

- name: a 404 that is not about the session does not reject it
  adapter: opencodev2
  given: {resume: {session_id: ses_1}, steps: *missing, extra_args: [--server, "http://127.0.0.1:1"]}
  exchange: [{stderr: HTTP 404 Not Found}, {exit: 1}]
  expect:
    argv: [opencode, api, GET, /api/session/ses_1, --server, "http://127.0.0.1:1"]
    outcome: {status: failed, error: could not look the session up, resume: not_rejected}

- name: a check that fails for another reason does not stop the resume
  adapter: opencodev2
  given: {resume: {session_id: ses_1}, steps: [{name: find-session, error: "exit code 1: database is locked"}]}
  expect: {argv: *resumed, warnings: [database is locked]}

- name: a rate limit is named in words
  adapter: opencodev2
  exchange: [{stdout: *start}, {stdout: {type: error, error: {message: slow down, status: 429}}}, {exit: 1}]
  expect: {outcome: {status: failed, error: "rate limit: slow down (HTTP 429)"}}
