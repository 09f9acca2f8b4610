# The recordings are of OpenClaw 2026.9.6 against a mock model. The rest is scripted in their shapes.

- name: a long wait is left to the host, and the task is kept for a resume
  given: {stop_at_limit: true}
  recording: {stderr: recordings/long-limit.stderr.txt, signal: 15, stopped: true}
  expect:
    outcome:
      status: failed
      error: "Retry-After: 7200 seconds"
      cause: rate_limit
      retry_after_ms: 7200000
      session_id: 0123456789abcdef
      memo: {history: "<task>\nWrite hello.txt\n</task>\n"}

- name: only a wait of over a minute ends the run
  given: {stop_at_limit: true}
  exchange:
    - stderr: &failed "[agent/embedded] embedded run agent end: isError=true error=API rate limit reached. rawError=429 slow down"
    - stderr: &short "[agent/embedded] transient same-model retry 1/9 for mock/m reason=rate_limit: delayMs=1067"
    - check: unsettled
    - stderr: *failed
    - stderr: &long "[agent/embedded] transient same-model retry 2/9 for mock/m reason=rate_limit: delayMs=61000"
    - check: settled
    - signal: 15
  expect: {outcome: {cause: rate_limit, retry_after_ms: 61000}}

- name: OpenClaw does the waiting if the host cannot
  exchange: [{stderr: *failed}, {stderr: *long}, {wait: 50s}, {check: unsettled}, {signal: 15}]
  expect: {outcome: {status: failed, cause: rate_limit}}

- name: a retry that no failure follows has got through
  exchange: [{stderr: *failed}, {stderr: *short}, {wait: 1m}, {signal: 9}]
  expect: {outcome: {status: failed, cause: none}}

- name: an error before any request has its cause
  exchange: [{stdout: {ok: false, final: "", payloads: [], error: {message: No API key found for provider "anthropic".}}}, {exit: 1}]
  expect: {outcome: {cause: auth}}

- name: a tool's error is no cause
  exchange:
    - stdout: {ok: false, final: "", payloads: [{text: &tool "Exec failed: 401 Unauthorized", isError: true}], error: {message: *tool}}
    - exit: 1
  expect: {outcome: {status: failed, cause: none}}

- name: the answer to a schema is the model's own text
  given: {output_schema: {type: object}}
  exchange: [{stdout: {ok: true, final: '{"ok": true}', payloads: []}}]
  expect: {outcome: {status: completed, text: '{"ok": true}'}}
