# Recordings of claude 2.1.358 against a mock model. The counts are those that the mock served.

- name: a run that writes a file
  given:
    params: {yolo: true}
  recording: {stdout: recordings/success.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    messages:
      - {type: thinking, content: The user wants a file.}
      - {type: text, content: I will write the file.}
      - {type: tool-use, tool: Write}
      - {type: tool-result}
      - {type: text, content: "Done: wrote hello.txt."}
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: c545966e-1747-4060-8e9b-54654af434d4
      usage: {claude-sonnet-4-6: {input: 154, output: 56, cache_read: 3008, cache_write: 518, cost_usd_ticks: 41469000}}

- name: edits need no yolo
  recording: {stdout: recordings/root-accept-edits.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: ac5950dc-db6e-43ac-9261-efa414df3070
      usage: {claude-sonnet-4-6: {input: 154, output: 56, cache_read: 3008, cache_write: 518}}

- name: partial messages are not shown twice
  given:
    params: {yolo: true}
  recording: {stdout: recordings/partial-messages.stdout.jsonl, exit: 0}
  expect:
    messages:
      - {type: thinking, content: The user wants a file.}
      - {type: text, content: I will write the file.}
      - {type: tool-use, tool: Write}
      - {type: tool-result}
      - {type: text, content: "Done: wrote hello.txt."}
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: b5fcc7a6-32b0-4bc0-89c1-f5c4a43a3791
      usage: {claude-sonnet-4-6: {input: 154, output: 56, cache_read: 3008, cache_write: 518}}

- name: a write in plan mode is a warning
  given:
    params: {plan: true}
  recording: {stdout: recordings/plan.stdout.jsonl, exit: 0}
  expect:
    warnings: ["denied permission to use Write: the run is in plan mode"]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: dbbd4169-3f0e-46ac-ba7e-48b65538a87f
      usage: {claude-sonnet-4-6: {input: 154, output: 56, cache_read: 3008, cache_write: 518}}

- name: the errors of a result come before its text
  given:
    params: {plan: true}
  recording: {stdout: recordings/plan-shell.stdout.jsonl, exit: 1}
  expect:
    warnings: [denied permission to use Bash]
    outcome:
      status: failed
      error: Auto mode could not check
      session_id: 12adf6c4-401f-4f62-b932-4017a24f6d7f
      usage: {claude-sonnet-4-6: {input: 154, output: 56, cache_read: 3008, cache_write: 518}}

- name: a denied command is a warning
  recording: {stdout: recordings/no-yolo-shell.stdout.jsonl, exit: 0}
  expect:
    warnings: [denied permission to use Bash]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: dafd7daf-7c84-4c39-9b2e-c8f9362053ff
      usage: {claude-sonnet-4-6: {input: 154, output: 56, cache_read: 3008, cache_write: 518}}

- name: a connected MCP server is no cause for a warning
  given:
    params: {yolo: true}
  recording: {stdout: recordings/mcp.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 421d5ed0-80e5-4cc5-af76-3a95eb5c1a6b
      usage: {claude-sonnet-4-6: {input: 53, output: 19, cache_read: 2005, cache_write: 307}}

- name: a resume counts this run only
  given:
    params: {yolo: true}
    resume: {session_id: c545966e-1747-4060-8e9b-54654af434d4}
  recording: {stdout: recordings/resume.stdout.jsonl, exit: 0}
  expect:
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: c545966e-1747-4060-8e9b-54654af434d4
      usage: {claude-sonnet-4-6: {input: 53, output: 19, cache_read: 2005, cache_write: 307, cost_usd_ticks: 21967500}}

- name: an unknown session is rejected
  given:
    params: {yolo: true}
    resume: {session_id: 11111111-2222-4333-8444-555555555555}
  recording: {stdout: recordings/resume-unknown.stdout.jsonl, stderr: recordings/resume-unknown.stderr.txt, exit: 1}
  expect:
    outcome:
      status: failed
      error: No conversation found
      resume: rejected
      session_id: ""

- name: an API error is not a success
  given:
    params: {yolo: true}
  recording: {stdout: recordings/http-401.stdout.jsonl, exit: 1}
  expect:
    messages:
      - {type: error}
    outcome:
      status: failed
      error: mock failure 401
      hint: ANTHROPIC_API_KEY
      session_id: c913fc42-52aa-4377-907e-21656511e50d

- name: a server error fails
  given:
    params: {yolo: true}
  recording: {stdout: recordings/http-500.stdout.jsonl, exit: 1}
  expect:
    outcome:
      status: failed
      error: mock failure 500
      session_id: 1e1f4408-6286-4685-b067-ec2178782af9

- name: a missing key has a hint
  given:
    params: {yolo: true}
  recording: {stdout: recordings/no-key.stdout.jsonl, exit: 1}
  expect:
    outcome:
      status: failed
      error: Not logged in
      hint: ANTHROPIC_API_KEY
      session_id: 21bb6595-15e1-4eaf-b998-00a22a41c93c

- name: bypass as root has a hint
  given:
    params: {yolo: true}
  recording: {stdout: recordings/root-bypass.stdout.jsonl, stderr: recordings/root-bypass.stderr.txt, exit: 1}
  expect:
    outcome:
      status: failed
      error: cannot be used with root
      hint: IS_SANDBOX=1
      session_id: ""

- name: a cut stream fails
  given:
    params: {yolo: true}
  recording: {stdout: recordings/stream-cut.stdout.jsonl, exit: 1}
  expect:
    outcome:
      status: failed
      error: malformed response
      session_id: bbbca415-40ef-4f81-a1d8-b641f626113d

- name: an output limit that claude gives up on
  given:
    params: {yolo: true}
  recording: {stdout: recordings/output-limit.stdout.jsonl, exit: 1}
  expect:
    warnings: [output limit]
    outcome:
      status: failed
      error: output token maximum
      session_id: c6b02447-a166-49d2-8948-5e1f131ab071
      usage: {claude-sonnet-4-6: {input: 212, output: 76, cache_read: 8020, cache_write: 1228}}

- name: the turn limit
  given:
    params: {yolo: true}
  recording: {stdout: recordings/max-turns.stdout.jsonl, exit: 1}
  expect:
    outcome:
      status: failed
      error: maximum number of turns
      hint: max_turns
      session_id: c3f44b9f-cd43-4788-8eb7-1da449e9132e
      usage: {claude-sonnet-4-6: {input: 101, output: 37, cache_read: 1003, cache_write: 211}}

- name: usage survives the budget limit
  given:
    params: {yolo: true}
  recording: {stdout: recordings/max-budget.stdout.jsonl, exit: 1}
  expect:
    outcome:
      status: failed
      error: maximum budget
      session_id: 51078430-c740-4344-8e99-4042220f2dda
      usage: {claude-sonnet-4-6: {input: 101, output: 37, cache_read: 1003, cache_write: 211, cost_usd_ticks: 19501500}}

- name: an interrupt exits 0 and is no success
  given:
    params: {yolo: true}
  recording: {stdout: recordings/sigint.stdout.jsonl, exit: 0}
  expect:
    outcome:
      status: aborted
      session_id: 5bb8ec2d-376f-431a-bf79-dccdb714fd61
      usage: {claude-sonnet-4-6: {input: 101, output: 37, cache_read: 1003, cache_write: 211}}

- name: a stopped run keeps its input counts
  given:
    params: {yolo: true}
  recording: {stdout: recordings/sigterm.stdout.jsonl, exit: 143, stopped: true}
  expect:
    outcome:
      status: failed
      error: gave no result
      session_id: 9391dfe2-2c04-490e-be39-76dd8fa496e8
      usage: {claude-sonnet-4-6: {input: 101, cache_read: 1003, cache_write: 211}}

- name: a killed run fails
  given:
    params: {yolo: true}
  recording: {stdout: recordings/sigkill-group.stdout.jsonl, signal: 9}
  expect:
    outcome:
      status: failed
      error: signal 9
      session_id: fea770d0-80a0-452f-bc14-5220f63bc867
      usage: {claude-sonnet-4-6: {input: 101, cache_read: 1003, cache_write: 211}}

- name: a start-up error is quoted
  given:
    params: {yolo: true}
  recording: {stdout: recordings/system-file-missing.stdout.jsonl, stderr: recordings/system-file-missing.stderr.txt, exit: 1}
  expect:
    outcome:
      status: failed
      error: system prompt file not found
      session_id: ""
