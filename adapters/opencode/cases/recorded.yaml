# Recorded from opencode 1.19.5 against a mock model.

- name: success
  given: {params: {model: anthropic/claude-sonnet-4-6, yolo: true}}
  recording: {stdout: recordings/success.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    messages:
      - {type: text, content: I will write the file.}
      - {type: tool-use, tool: write, callId: call_c6a9082}
      - {type: tool-result, output: Wrote file successfully.}
      - {type: text, content: "Done: wrote hello.txt."}
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: ses_d52f187c9ffe2EzgORxuoxgoF2
      usage:
        anthropic/claude-sonnet-4-6: {input: 154, output: 56, cache_read: 3008, cache_write: 518, cost_usd_ticks: 41469000}

- name: without yolo the default rules still allow a write
  recording: {stdout: recordings/no-yolo.stdout.jsonl, exit: 0}
  expect: &two-steps
    warnings: []
    outcome: {status: completed, usage: {unknown: {input: 154, output: 56, cache_read: 3008, cache_write: 518}}}

- name: yolo approves a rule that asks
  given: {params: {yolo: true}}
  recording: {stdout: recordings/ask-auto.stdout.jsonl, exit: 0}
  expect: *two-steps

- name: a command that names no format may print JSON
  given: {command: [my-opencode]}
  recording: {stdout: recordings/success.stdout.jsonl, exit: 0}
  expect: *two-steps

- name: a refused permission ends the run with no answer, despite exit 0
  recording: {stdout: recordings/ask-no-auto.stdout.jsonl, stderr: recordings/ask-no-auto.stderr.txt, exit: 0}
  expect:
    warnings: ["`write` asked for a permission", "permission requested: edit (hello.txt)"]
    outcome: {status: failed, error: refused permission, hint: yolo, usage: {unknown: {input: 101, output: 37}}}

- name: a denied write is a warning
  given: {params: {plan: true}}
  recording: {stdout: recordings/plan.stdout.jsonl, exit: 0}
  expect: {warnings: ["`write` was denied"], outcome: {status: completed}}

- name: plan without its shell
  given: {params: {plan: true}}
  recording: {stdout: recordings/plan-shell-denied.stdout.jsonl, exit: 0}
  expect: {messages: [{type: text, content: "Done: wrote hello.txt."}], outcome: {status: completed}}

- name: falling back to the writing agent fails a plan
  given: {params: {plan: true}}
  recording: {stdout: recordings/agent-unknown.stdout.jsonl, stderr: recordings/agent-unknown.stderr.txt, exit: 0}
  expect: {outcome: {status: failed, error: cannot be enforced}}

- name: falling back to the default agent is otherwise a warning
  recording: {stdout: recordings/agent-unknown.stdout.jsonl, stderr: recordings/agent-unknown.stderr.txt, exit: 0}
  expect: {warnings: [Falling back], outcome: {status: completed}}

- name: reasoning is shown when opencode prints it
  given: {params: {reasoning: high}, extra_args: [--thinking]}
  recording: {stdout: recordings/variant.stdout.jsonl, exit: 0}
  expect:
    messages: [{type: thinking, content: The user wants a file.}, {type: text}, {type: tool-use}, {type: tool-result}, {type: text}]

- name: seven steps add up
  recording: {stdout: recordings/max-turns.stdout.jsonl, exit: 0}
  expect: {outcome: {status: completed, usage: {unknown: {input: 659, output: 241, cache_read: 8023, cache_write: 1573}}}}

- name: a system prompt and an MCP server
  recording: {stdout: recordings/system-and-mcp.stdout.jsonl, exit: 0}
  expect: {outcome: {status: completed, session_id: ses_d52f01c9affeRW0VTPf5jGB3J1}}

- name: the output limit is a warning
  recording: {stdout: recordings/output-limit.stdout.jsonl, exit: 0}
  expect: {warnings: [output limit], outcome: {status: completed, text: "Done: wrote hello.txt."}}

- name: HTTP 401
  recording: {stdout: recordings/http-401.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, error: mock failure 401, cause: auth, hint: api_key_env}}

- name: HTTP 500 on a resume does not reject the session
  given: {resume: {session_id: ses_d52f89e6fffe9tb3V0dhLMTCAP}}
  recording: {stdout: recordings/http-500.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, error: mock failure 500, cause: none, resume: not_rejected}}

- name: the log of a retried request is no warning
  recording: {stdout: recordings/success.stdout.jsonl, stderr: recordings/rate-limit.stderr.txt, exit: 0}
  expect: {warnings: [], outcome: {status: completed}}

- name: no key
  recording: {stdout: recordings/no-key.stdout.jsonl, exit: 1}
  expect: {outcome: {status: failed, error: API key is missing, cause: auth, hint: api_key_env}}

- name: an unknown model is named only in the log
  recording: {stdout: recordings/model-unknown.stdout.jsonl, stderr: recordings/model-unknown.stderr.txt, exit: 1}
  expect: {outcome: {status: failed, error: Model not found, cause: model, hint: unknown model}}

- name: the endless retry of a cut stream is ended
  recording: {stdout: recordings/stream-cut.stdout.jsonl, signal: 15, stopped: true}
  expect: {outcome: {status: failed, error: cut off 4 times, cause: network}}

- name: the endless retry is ended on the chat wire too
  recording: {stdout: recordings/stream-cut-openai.stdout.jsonl, signal: 15, stopped: true}
  expect: {outcome: {status: failed, error: cut off 4 times, cause: network}}

- name: a resume counts only its own run
  given: {resume: {session_id: ses_d52f187c9ffe2EzgORxuoxgoF2}}
  recording: {stdout: recordings/resume.stdout.jsonl, exit: 0}
  expect:
    argv: [opencode, run, --format, json, --dir, /colony, --title, 0123456789abcdef, --session, ses_d52f187c9ffe2EzgORxuoxgoF2]
    outcome: {status: completed, usage: {unknown: {input: 53, output: 19, cache_read: 2005, cache_write: 307}}}

- name: an unknown session is rejected
  given: {resume: {session_id: ses_00000000000000000000000000}}
  recording: {stderr: recordings/resume-unknown.stderr.txt, exit: 1}
  expect: {outcome: {status: failed, error: Session not found, resume: rejected}}

- name: a killed run keeps its session
  recording: {stdout: recordings/sigterm.stdout.jsonl, signal: 15, stopped: true}
  expect: {outcome: {status: failed, session_id: ses_d52efd8f5ffeZM2lBrs59ng71J}}
