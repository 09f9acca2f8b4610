# Scripted from the documentation of pi and omp.

- name: a retry that succeeds completes, and a compaction is counted
  exchange:
    - stdout: {type: agent_start}
    - stdout: {type: message_end, message: {role: assistant, model: m, stopReason: error, errorMessage: overloaded}}
    - stdout: {type: agent_end, willRetry: true}
    - stdout: {type: auto_retry_start, errorMessage: overloaded}
    - stdout: {type: agent_start}
    - stdout: &answer
        type: message_end
        message: {role: assistant, model: m, stopReason: stop, content: [{type: text, text: Done.}], usage: {input: 7, output: 3}}
    - stdout: {type: auto_retry_end, success: true}
    - stdout: {type: agent_end, willRetry: false}
    - stdout: {type: compaction_end, result: {usage: {input: 100, output: 10}}}
    - check: unsettled
    - stdout: {type: agent_settled, aborted: false}
    - check: settled
    - signal: 15
  expect:
    messages: [{type: text, content: Done.}]
    outcome: {status: completed, text: Done., usage: {m: {input: 107, output: 13}}}

- name: an answer without the end marker fails
  exchange: [{stdout: {type: agent_start}}, {stdout: *answer}]
  expect: {outcome: {status: failed, error: stopped before it finished}}

- name: a crash after the answer fails, and keeps the answer
  exchange: [{stdout: *answer}, {stdout: {type: agent_settled}}, {exit: 1}]
  expect: {outcome: {status: failed, error: exit code 1, text: Done.}}

- name: a crash in a compaction keeps the answer
  exchange: [{stdout: *answer}, {stdout: {type: compaction_start}}, {signal: 9}]
  expect: {outcome: {status: failed, text: Done.}}

- name: a compaction that fails after the answer is a warning
  exchange:
    - stdout: *answer
    - stdout: {type: agent_end}
    - stdout: {type: compaction_start}
    - stdout: {type: compaction_end, errorMessage: "Auto-compaction failed: 429 rate limited"}
    - stdout: {type: agent_settled}
  expect: {warnings: [429 rate limited], outcome: {status: completed, text: Done.}}

- name: a later turn that fails keeps the answer
  exchange:
    - stdout: *answer
    - stdout: {type: agent_start}
    - stdout: {type: message_end, message: {role: assistant, stopReason: error, errorMessage: quota exceeded}}
    - stdout: {type: agent_settled}
  expect: {outcome: {status: failed, error: quota exceeded, text: Done.}}

- name: a later turn with no text keeps the answer
  exchange:
    - stdout: *answer
    - stdout: {type: agent_start}
    - stdout: {type: message_end, message: {role: assistant, stopReason: stop, content: []}}
    - stdout: {type: agent_settled}
  expect: {outcome: {status: completed, text: Done.}}

- name: an aborted run
  exchange: [{stdout: *answer}, {stdout: {type: agent_settled, aborted: true}}]
  expect: {outcome: {status: aborted}}

- name: omp chooses its own session id, and ends at its last agent_end
  adapter: omp
  given: {config_file: /etc/omp.yml, params: {model: openai/m, reasoning: auto, yolo: true}}
  exchange:
    - stdout: {type: session, id: s1}
    - stdout: *answer
    - stdout: {type: agent_end, isTerminal: false}
    - check: unsettled
    - stdout: {type: agent_start}
    - stdout: *answer
    - stdout: {type: agent_end}
    - check: settled
  expect:
    argv: [omp, -p, --mode, json, --session-dir, /run/pi-sessions, --provider, openai, --model, m, --thinking, auto,
           --config, /etc/omp.yml, --yolo]
    outcome: {status: completed, text: Done., session_id: s1}

- name: omp's plan refuses what needs an approval
  adapter: omp
  given: {params: {plan: true, yolo: true}, extra_args: [--approval-mode=yolo]}
  exchange:
    - stdout: {type: tool_execution_start, toolCallId: c1, toolName: mcp__db_drop, args: {}}
    - stdout:
        {type: tool_execution_end, toolCallId: c1, toolName: mcp__db_drop, isError: true,
         result: {content: [{type: text, text: Tool requires approval but no interactive UI available}]}}
    - stdout: *answer
    - stdout: {type: agent_end}
  expect:
    argv: [omp, -p, --mode, json, --session-dir, /run/pi-sessions, --tools, "read,grep", --approval-mode, always-ask]
    warnings: ["`--approval-mode`", "`mcp__db_drop` was refused"]
    outcome: {status: completed}

- name: omp fails on a model error
  adapter: omp
  exchange:
    - stdout: {type: message_end, message: {role: assistant, stopReason: error, errorMessage: quota exceeded}}
    - stdout: {type: agent_end}
    - exit: 1
  expect: {outcome: {status: failed, error: quota exceeded}}

- name: omp rejects an unknown session
  adapter: omp
  given: {resume: {session_id: s1, memo: {session-dir: /first/pi-sessions}}}
  exchange: [{stderr: 'Session "s1" not found.'}, {exit: 1}]
  expect:
    argv: [omp, -p, --mode, json, --session-dir, /first/pi-sessions, --session, s1]
    outcome: {status: failed, resume: rejected}

- name: a rate limit is named in words
  exchange:
    - stdout: {type: message_end, message: {role: assistant, stopReason: error, errorMessage: 429 slow down}}
    - stdout: {type: agent_settled}
  expect: {outcome: {status: failed, error: "rate limit: 429 slow down"}}
