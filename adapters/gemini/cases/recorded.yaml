# Recordings of gemini 0.72.0 against a mock model. The counts are those that the mock served.

- name: reasoning is added to the output
  given:
    params: {yolo: true}
  recording: {stdout: recordings/success.stdout.jsonl, stderr: recordings/success.stderr.txt, exit: 0}
  expect:
    warnings: []
    messages:
      - {type: text, content: I will write the file.}
      - {type: tool-use, tool: write_file}
      - {type: tool-result}
      - {type: text, content: "Done: wrote hello.txt."}
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 6b42b630-8944-4198-af15-e659f8239f21
      usage: {gemini-2.5-pro: {input: 154, output: 56, cache_read: 3008, cache_write: 0}}

- name: withheld tools are announced
  recording: {stdout: recordings/no-yolo.stdout.jsonl, stderr: recordings/no-yolo.stderr.txt, exit: 0}
  expect:
    warnings: [not offered its editing tools]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 8cfd8ea9-69f8-40f0-b8f1-aebf9b81ccfa
      usage: {gemini-2.5-pro: {input: 53, output: 19, cache_read: 2005, cache_write: 0}}

- name: a write in plan mode is a warning
  given:
    params: {plan: true}
  recording: {stdout: recordings/plan.stdout.jsonl, stderr: recordings/plan.stderr.txt, exit: 0}
  expect:
    warnings: [denied permission to use write_file]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 65135f5b-2e6d-45b0-9f38-5c7dcd5d5176
      usage: {gemini-2.5-pro: {input: 154, output: 56, cache_read: 3008, cache_write: 0}}

- name: a resume counts this run only
  given:
    params: {yolo: true}
    resume: {session_id: 6b42b630-8944-4198-af15-e659f8239f21}
  recording: {stdout: recordings/resume.stdout.jsonl, stderr: recordings/resume.stderr.txt, exit: 0}
  expect:
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 6b42b630-8944-4198-af15-e659f8239f21
      usage: {gemini-2.5-pro: {input: 53, output: 19, cache_read: 2005, cache_write: 0}}

- name: an unknown session is rejected
  given:
    params: {yolo: true}
    resume: {session_id: 11111111-2222-4333-8444-555555555555}
  recording: {stdout: recordings/resume-unknown.stdout.jsonl, stderr: recordings/resume-unknown.stderr.txt, exit: 42}
  expect:
    outcome:
      status: failed
      error: No previous sessions found
      resume: rejected
      session_id: ""

- name: a bad key has a hint
  given:
    params: {yolo: true}
  recording: {stdout: recordings/http-401.stdout.jsonl, stderr: recordings/http-401.stderr.txt, exit: 145}
  expect:
    outcome:
      status: failed
      error: mock failure 401
      cause: auth
      hint: GEMINI_API_KEY
      session_id: 3e0ebcc6-4a93-452b-ba3f-f565ae6e1ac5

- name: a server error fails
  given:
    params: {yolo: true}
  recording: {stdout: recordings/http-500.stdout.jsonl, stderr: recordings/http-500.stderr.txt, exit: 244}
  expect:
    outcome:
      status: failed
      error: mock failure 500
      cause: none
      session_id: 609976b4-50e5-4c46-8a9a-11f2da4a45fd

- name: a cut stream exits 0 and fails
  given:
    params: {yolo: true}
  recording: {stdout: recordings/stream-cut.stdout.jsonl, stderr: recordings/stream-cut.stderr.txt, exit: 0}
  expect:
    outcome:
      status: failed
      error: without a finish reason
      cause: network
      session_id: 1f5bae08-09a6-4e55-bf08-926a218d9031

- name: the turn limit
  given:
    params: {yolo: true}
  recording: {stdout: recordings/max-turns.stdout.jsonl, stderr: recordings/max-turns.stderr.txt, exit: 53}
  expect:
    outcome:
      status: failed
      error: Reached max session turns
      hint: max_turns
      session_id: d83aeff1-5812-4ce5-a426-7e96030ebb74
      usage: {gemini-2.5-pro: {input: 101, output: 37, cache_read: 1003, cache_write: 0}}

- name: an untrusted folder has a hint
  given:
    params: {yolo: true}
  recording: {stdout: recordings/untrusted.stdout.jsonl, stderr: recordings/untrusted.stderr.txt, exit: 55}
  expect:
    outcome:
      status: failed
      error: not running in a trusted directory
      hint: --skip-trust
      session_id: ""

- name: a stopped run keeps its session id
  given:
    params: {yolo: true}
  recording: {stdout: recordings/sigterm.stdout.jsonl, stderr: recordings/sigterm.stderr.txt, exit: 143, stopped: true}
  expect:
    outcome:
      status: failed
      error: gave no result
      session_id: 63133420-e293-482b-b7f2-e24926ff2d28
