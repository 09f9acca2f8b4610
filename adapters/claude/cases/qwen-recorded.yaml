# Recordings of qwen 0.24.4 against a mock model. The counts are those that the mock served.

- name: cache reads are taken out of the input
  adapter: qwen
  given:
    params: {yolo: true}
  recording: {stdout: recordings/qwen-success.stdout.jsonl, stderr: recordings/qwen-success.stderr.txt, exit: 0}
  expect:
    warnings: []
    messages:
      - {type: thinking, content: The user wants a file.}
      - {type: text, content: I will write the file.}
      - {type: tool-use, tool: write_file}
      - {type: tool-result}
      - {type: text, content: "Done: wrote hello.txt."}
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: b1643ed3-5c90-4131-bc0a-1d92e3e52bbc
      usage: {mock-model: {input: 154, output: 56, cache_read: 3008, cache_write: 0}}

- name: withheld tools are announced
  adapter: qwen
  recording: {stdout: recordings/qwen-no-yolo.stdout.jsonl, stderr: recordings/qwen-no-yolo.stderr.txt, exit: 0}
  expect:
    warnings: [not offered its editing tools]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: d6e0e9a6-574c-4114-9756-b2adc116e814
      usage: {mock-model: {input: 207, output: 75, cache_read: 5013, cache_write: 0}}

- name: background requests are counted
  adapter: qwen
  given:
    params: {plan: true}
  recording: {stdout: recordings/qwen-plan.stdout.jsonl, stderr: recordings/qwen-plan.stderr.txt, exit: 0}
  expect:
    warnings: []
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: a09d2f0d-398e-48b3-8055-1701d9787df9
      usage: {mock-model: {input: 207, output: 75, cache_read: 5013, cache_write: 0}}

- name: a resume counts this run only
  adapter: qwen
  given:
    params: {yolo: true}
    resume: {session_id: b1643ed3-5c90-4131-bc0a-1d92e3e52bbc, memo: {usage: '[["mock-model",[154,56,3008,0,0]]]'}}
  recording: {stdout: recordings/qwen-resume.stdout.jsonl, stderr: recordings/qwen-resume.stderr.txt, exit: 0}
  expect:
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: b1643ed3-5c90-4131-bc0a-1d92e3e52bbc
      usage: {mock-model: {input: 106, output: 38, cache_read: 4010, cache_write: 0}}

- name: an unknown session is rejected
  adapter: qwen
  given:
    params: {yolo: true}
    resume: {session_id: 11111111-2222-4333-8444-555555555555}
  recording: {stdout: recordings/qwen-resume-unknown.stdout.jsonl, stderr: recordings/qwen-resume-unknown.stderr.txt, exit: 1}
  expect:
    outcome:
      status: failed
      error: No saved session found
      resume: rejected
      session_id: ""

- name: a bad key has a hint
  adapter: qwen
  given:
    params: {yolo: true}
  recording: {stdout: recordings/qwen-http-401.stdout.jsonl, stderr: recordings/qwen-http-401.stderr.txt, exit: 1}
  expect:
    outcome:
      status: failed
      error: mock failure 401
      hint: OPENAI_API_KEY
      session_id: 542e4309-6685-440b-845b-fc7cb2ec2d52

- name: a server error fails
  adapter: qwen
  given:
    params: {yolo: true}
  recording: {stdout: recordings/qwen-http-500.stdout.jsonl, stderr: recordings/qwen-http-500.stderr.txt, exit: 1}
  expect:
    outcome:
      status: failed
      error: mock failure 500
      session_id: eb556349-e765-4966-9e3d-6b9d024f3a7c

- name: a cut stream fails
  adapter: qwen
  given:
    params: {yolo: true}
  recording: {stdout: recordings/qwen-stream-cut.stdout.jsonl, stderr: recordings/qwen-stream-cut.stderr.txt, exit: 1}
  expect:
    outcome:
      status: failed
      error: without a finish reason
      session_id: d7ef5147-4003-4f42-ba1e-3eab4a935c05

- name: an output limit is a warning
  adapter: qwen
  given:
    params: {yolo: true}
  recording: {stdout: recordings/qwen-output-limit.stdout.jsonl, stderr: recordings/qwen-output-limit.stderr.txt, exit: 0}
  expect:
    warnings: [output limit]
    outcome:
      status: completed
      session_id: a0701a26-ccba-4986-87f8-b2567829356c
      usage: {mock-model: {input: 530, output: 190, cache_read: 20050, cache_write: 0}}

- name: the turn limit prints no result
  adapter: qwen
  given:
    params: {yolo: true}
  recording: {stdout: recordings/qwen-max-turns.stdout.jsonl, stderr: recordings/qwen-max-turns.stderr.txt, exit: 53}
  expect:
    outcome:
      status: failed
      error: Reached max session turns
      hint: max_turns
      session_id: f9fa2c76-5fd5-49bc-ba05-50f352efc8a9
      usage: {mock-model: {input: 101, output: 37, cache_read: 1003, cache_write: 0}}

- name: a stopped run keeps its usage
  adapter: qwen
  given:
    params: {yolo: true}
  recording: {stdout: recordings/qwen-sigterm.stdout.jsonl, stderr: recordings/qwen-sigterm.stderr.txt, signal: 15, stopped: true}
  expect:
    outcome:
      status: failed
      error: gave no result
      session_id: 198acc70-bd20-4561-9771-0e380608969e
      usage: {mock-model: {input: 101, output: 37, cache_read: 1003, cache_write: 0}}
