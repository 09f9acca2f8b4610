# Recorded from pi 1.10.0 against a mock model, with pi's system prompt cut out.

- name: success
  given: {params: {model: anthropic/claude-sonnet-4-6}}
  recording: {stdout: recordings/success.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    messages:
      - {type: thinking, content: The user wants a file.}
      - {type: text, content: I will write the file.}
      - {type: tool-use, tool: write, callId: call_47355a1}
      - {type: tool-result, output: Successfully wrote to /colony/hello.txt}
      - {type: text, content: "Done: wrote hello.txt."}
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 01a2ad08-21a9-71be-8f36-58246e28d755
      memo: {session-dir: /run/pi-sessions}
      usage: {claude-sonnet-4-6: {input: 154, output: 56, cache_read: 3008, cache_write: 518, cost_usd_ticks: 41469000}}

- name: a command that names no mode may print JSON
  given: {command: [my-pi]}
  recording: {stdout: recordings/http-401.stdout.jsonl, exit: 0}
  expect: {outcome: {status: failed, error: mock failure 401}}

- name: HTTP 401 fails despite exit 0
  recording: {stdout: recordings/http-401.stdout.jsonl, exit: 0}
  expect: {outcome: {status: failed, error: mock failure 401, cause: auth, hint: api_key_env}}

- name: HTTP 500 fails after its retries
  recording: {stdout: recordings/http-500.stdout.jsonl, exit: 0}
  expect: {messages: [], outcome: {status: failed, error: mock failure 500, cause: none}}

- name: a cut stream fails despite exit 0
  recording: {stdout: recordings/stream-cut.stdout.jsonl, exit: 0}
  expect: {outcome: {status: failed, error: stream ended before message_stop, cause: network}}

- name: a compaction after the answer is counted, and does not replace it
  recording: {stdout: recordings/compaction.stdout.jsonl, exit: 0}
  expect: {outcome: {status: completed, text: "Done: wrote hello.txt.", usage: {claude-sonnet-4-6: {output: 59}}}}

- name: the output limit is a warning
  recording: {stdout: recordings/output-limit.stdout.jsonl, exit: 0}
  expect: {warnings: [output limit], outcome: {status: completed, text: "Done: wrote hello.txt."}}

- name: plan
  given: {params: {plan: true}}
  recording: {stdout: recordings/plan-tools.stdout.jsonl, exit: 0}
  expect:
    messages: [{type: text, content: "Done: wrote hello.txt."}]
    outcome: {status: completed, usage: {claude-sonnet-4-6: {input: 53, output: 19, cache_read: 2005, cache_write: 307}}}

- name: a silently completed model id is reported
  given: {params: {model: anthropic/claude-sonnet-4}}
  recording: {stdout: recordings/model-fuzzy.stdout.jsonl, exit: 0}
  expect:
    warnings: ["the model that ran is `anthropic/claude-sonnet-4-6`"]
    outcome: {status: completed, usage: {claude-sonnet-4-6: {input: 53}}}

- name: a model with a slash and a suffix matches, and reasoning is counted once
  given: {params: {model: "mock/vendor/model:free", reasoning: low}}
  recording: {stdout: recordings/model-split.stdout.jsonl, exit: 0}
  expect:
    warnings: []
    outcome: {status: completed, usage: {"vendor/model:free": {input: 53, output: 19, cache_read: 2005, cache_write: 0}}}

- name: pi's own warning is passed on
  given: {params: {model: anthropic/claude-nosuch-9}}
  recording: {stdout: recordings/model-unknown.stdout.jsonl, stderr: recordings/model-unknown.stderr.txt, exit: 0}
  expect: {warnings: [Using custom model id], outcome: {status: completed}}

- name: a new session is nothing to warn about
  recording: {stdout: recordings/session-id.stdout.jsonl, stderr: recordings/session-id.stderr.txt, exit: 0}
  expect: {warnings: [], outcome: {status: completed, session_id: my-run-1}}

- name: no key
  recording: {stdout: recordings/no-key.stdout.jsonl, stderr: recordings/no-key.stderr.txt, exit: 1}
  expect: {outcome: {status: failed, error: No API key found for anthropic, cause: auth, hint: api_key_env}}

- name: an unknown provider
  recording: {stderr: recordings/provider-unknown.stderr.txt, exit: 1}
  expect: {outcome: {status: failed, error: Unknown provider, cause: model, hint: --list-models, session_id: ""}}

- name: an old Node
  recording: {stderr: recordings/node20.stderr.txt, exit: 1}
  expect: {outcome: {status: failed, cause: none, hint: Node 22.19}}

- name: a header alone is no success
  recording: {stdout: recordings/empty-prompt.stdout.jsonl, exit: 0}
  expect: {outcome: {status: failed, error: without asking the model}}

- name: a raw run fails by its exit code
  given: {raw: true}
  recording: {stderr: recordings/http-401-text.stderr.txt, exit: 1}
  expect: {outcome: {status: failed, error: mock failure 401, cause: auth}}

- name: a resume counts only its own run
  given: {resume: {session_id: 01a2ad08-21a9-71be-8f36-58246e28d755}}
  recording: {stdout: recordings/resume.stdout.jsonl, exit: 0}
  expect:
    outcome:
      status: completed
      resume: not_rejected
      usage: {claude-sonnet-4-6: {input: 53, output: 19, cache_read: 2005, cache_write: 307}}

- name: an unknown session is rejected
  given: {resume: {session_id: 11111111-2222-4333-8444-555555555555}}
  recording: {stderr: recordings/resume-unknown.stderr.txt, exit: 1}
  expect: {outcome: {status: failed, resume: rejected, session_id: ""}}

- name: a session of another folder is rejected despite exit 0
  given: {resume: {session_id: 01a2ad08-21a9-71be-8f36-58246e28d755}}
  recording: {stderr: recordings/resume-other-cwd.stderr.txt, exit: 0}
  expect: {outcome: {status: failed, resume: rejected}}

- name: a killed run keeps its usage
  recording: {stdout: recordings/sigterm.stdout.jsonl, exit: 143, stopped: true}
  expect:
    outcome:
      status: failed
      session_id: 01a2ad08-9e02-7702-ba9d-48dfd86b624f
      usage: {claude-sonnet-4-6: {input: 101, output: 37, cache_read: 1003, cache_write: 211}}
