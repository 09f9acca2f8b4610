# Recordings of copilot 1.0.102 against a mock model.

- name: messages are shown once, without their deltas
  given:
    params: {yolo: true}
  recording: {stdout: recordings/success.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    messages:
      - {type: thinking, content: The user wants a file.}
      - {type: text, content: I will write the file.}
      - {type: tool-use, tool: create}
      - {type: tool-result}
      - {type: text, content: "Done: wrote hello.txt."}
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: cc53984f-547d-43a4-b389-c38ebe6fe25d

- name: a denied write is a warning
  recording: {stdout: recordings/no-yolo.stdout.jsonl, exit: 0}
  expect:
    warnings: [Permission denied because no interactive user]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: e0836187-7a32-4767-926e-7f9f2dff0196

- name: a write in plan mode is a warning
  given:
    params: {plan: true}
  recording: {stdout: recordings/plan.stdout.jsonl, exit: 0}
  expect:
    warnings: [was blocked]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 2ae30193-7594-4b57-9145-ea7df15cab99

- name: a command in plan mode is a warning
  given:
    params: {plan: true}
  recording: {stdout: recordings/plan-shell.stdout.jsonl, exit: 0}
  expect:
    warnings: [was blocked]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 5459015c-6a26-4d7e-aed7-daa9fa1d88cc

- name: a resume keeps the id
  given:
    params: {yolo: true}
    resume: {session_id: cc53984f-547d-43a4-b389-c38ebe6fe25d}
  recording: {stdout: recordings/resume.stdout.jsonl, exit: 0}
  expect:
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: cc53984f-547d-43a4-b389-c38ebe6fe25d

- name: an unknown session is rejected
  given:
    params: {yolo: true}
    resume: {session_id: 11111111-2222-4333-8444-555555555555}
  recording: {stdout: recordings/resume-unknown.stdout.jsonl, stderr: recordings/resume-unknown.stderr.txt, exit: 1}
  expect:
    outcome:
      status: failed
      error: or name matched
      resume: rejected
      session_id: ""

- name: a bad key has a hint
  given:
    params: {yolo: true}
  recording: {stdout: recordings/http-401.stdout.jsonl, stderr: recordings/http-401.stderr.txt, exit: 1}
  expect:
    outcome:
      status: failed
      error: HTTP 401
      cause: auth
      hint: COPILOT_PROVIDER_API_KEY
      session_id: b8241956-7ae2-46f9-9780-9699a938e5a1

- name: a server error fails
  given:
    params: {yolo: true}
  recording: {stdout: recordings/http-500.stdout.jsonl, stderr: recordings/http-500.stderr.txt, exit: 1}
  expect:
    warnings: []
    outcome:
      status: failed
      error: Failed to get response
      cause: none
      session_id: 163e07d6-f49a-4c17-9c8b-b7421180cea1

- name: a cut stream fails
  given:
    params: {yolo: true}
  recording: {stdout: recordings/stream-cut.stdout.jsonl, stderr: recordings/stream-cut.stderr.txt, exit: 1}
  expect:
    warnings: []
    outcome:
      status: failed
      error: missing finish_reason
      cause: network
      session_id: 5805435a-0693-45be-9edf-51b21d34b4eb

- name: an output limit is a warning
  given:
    params: {yolo: true}
  recording: {stdout: recordings/output-limit.stdout.jsonl, exit: 0}
  expect:
    warnings: [output limit]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 42151406-d6f9-4a71-87a3-fefd25016c21

- name: a stopped run has the id chosen at launch
  given:
    params: {yolo: true}
  recording: {stdout: recordings/sigterm.stdout.jsonl, signal: 15, stopped: true}
  expect:
    outcome:
      status: failed
      error: gave no result
      session_id: 01234567-89ab-4def-8123-456789abcdef
