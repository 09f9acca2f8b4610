# Scripted from documentation. No agy was run.

- name: success, with repeated snapshots counted once
  given: {system_prompt: Be brief., params: {model: m, reasoning: high, yolo: true}}
  exchange:
    - stdout: &init {event: init, conversation_id: &id b8b263a4-0000-4000-8000-78b248e2b606, init: {model: m-high}}
    - stdout: {event: step_update, step_update: {step_index: 1, state: DONE, step_type: agent_response, text_delta: Looking.,
               usage: {input_tokens: 7, output_tokens: 3, thinking_tokens: 2}}}
    - stdout: &active {event: step_update, step_update: {step_index: 2, state: ACTIVE, step_type: tool, tool_name: run_command,
               tool_info: {parameters: {CommandLine: ls}}}}
    - stdout: *active
    - stdout: {event: step_update, step_update: {step_index: 2, state: DONE, step_type: tool, tool_info: {output: ok}}}
    - stdout: {event: step_update, step_update: {step_index: 3, state: ACTIVE, step_type: agent_response, text_delta: Do}}
    - stdout: &last {event: step_update, step_update: {step_index: 3, state: DONE, step_type: agent_response, text_delta: ne.,
               usage: {input_tokens: 5, output_tokens: 1, cache_read_tokens: 4}}}
    - stdout: *last
    - stdout: &success {event: result, result: {status: SUCCESS, response: Looking. Done., usage: {input_tokens: 100, output_tokens: 50}}}
    - check: settled
    - exit: 0
    - step: &clean {name: log, output: "I0101 printmode.go:130] Print mode: conversation=b8b263a4-0000-4000-8000-78b248e2b606, sending"}
  expect:
    argv: [agy, "--print=Be brief.\n\n---\n\nWrite hello.txt", --output-format, stream-json, --print-timeout, 86400s,
           --log-file, /private/agy.log, --add-dir, /colony, --model, m, --effort, high, --dangerously-skip-permissions]
    can_emit_events: true
    warnings: []
    messages:
      - {type: text, content: Looking.}
      - {type: tool-use, tool: run_command, callId: "2"}
      - {type: tool-result, output: ok}
      - {type: text, content: Done.}
    outcome: {status: completed, text: Done., session_id: *id, usage: {m-high: {input: 12, output: 4, cache_read: 4}}}

- name: the conversation's totals count only from the last run on
  given: {resume: {session_id: *id, memo: {usage: '[["",[60,20,0,0,0]]]'}}}
  exchange: [{stdout: *init}, {stdout: *success}, {exit: 0}, {step: *clean}]
  expect: {outcome: {status: completed, usage: {m-high: {input: 40, output: 30}}, memo: {usage: '[["",[100,50,0,0,0]]]'}}}

- name: an error result
  exchange:
    - stdout: {event: result, result: {conversation_id: "", status: ERROR, error: invalid model selection}}
    - exit: 0
    - step: {name: log, error: not found}
  expect: {outcome: {status: failed, error: invalid model selection, cause: model, hint: agy models, session_id: ""}}

- name: silence with exit 0 is no success
  given: {resume: {session_id: *id}}
  exchange: [{exit: 0}, {step: {name: log, output: ""}}]
  expect: {outcome: {status: failed, error: without a result, resume: unknown}}

- name: a provider's error shows only in the log
  exchange:
    - stdout: *success
    - exit: 0
    - step: {name: log, output: "E0101 log.go:1] agent executor error: quota exhausted"}
  expect: {outcome: {status: failed, error: quota exhausted, cause: quota, text: Looking. Done.}}

- name: the log gives the cause that a result lacks
  exchange:
    - stdout: {event: result, result: {status: ERROR}}
    - exit: 1
    - step: {name: log, output: "E0101 log.go:1] agent executor error: quota exhausted"}
  expect: {outcome: {status: failed, error: quota exhausted}}

- name: the answer is kept if agy then exits with 1
  exchange: [{stdout: *success}, {exit: 1}, {step: *clean}]
  expect: {outcome: {status: failed, error: exit code 1, text: Looking. Done.}}

- name: agy's own timeout shows only in the log
  given: {raw: true}
  exchange:
    - stdout: Looking.
    - exit: 0
    - step: {name: log, output: "E0101 printmode.go:1] Print mode: timed out after 9 polls"}
  expect: {warnings: [--raw costs], outcome: {status: failed, error: timed out after 9 polls}}

- name: a missing answer comes from the last turn of the transcript
  given: {raw: true}
  exchange:
    - exit: 0
    - step: *clean
    - step:
        name: transcript
        output: |
          {"type":"PLANNER_RESPONSE","source":"MODEL","status":"DONE","content":"An earlier turn."}
          {"type":"USER_INPUT","content":"Write hello.txt"}
          {"type":"PLANNER_RESPONSE","source":"MODEL","status":"DONE","content":"Done."}
          {"type":"PLANNER_RESPONSE","source":"MODEL","status":"DONE","content":null}
  expect: {outcome: {status: completed, text: Done., session_id: *id}}

- name: an earlier turn's answer is not this one's
  exchange:
    - stdout: {event: result, result: {status: SUCCESS, response: ""}}
    - exit: 0
    - step: *clean
    - step:
        name: transcript
        output: |
          {"type":"PLANNER_RESPONSE","source":"MODEL","status":"DONE","content":"An earlier turn."}
          {"type":"USER_INPUT","content":"Write hello.txt"}
  expect: {outcome: {status: failed, error: turn was empty, text: ""}}

- name: a refused permission with no answer fails
  exchange:
    - stdout: {event: step_update, step_update: {step_index: 2, state: ERROR, step_type: tool, tool_name: run_command,
               tool_info: {error: {type: TOOL_ERROR, message: permission check failed}}}}
    - stdout: {event: result, result: {status: SUCCESS, response: "", denied_actions: [{action: command}]}}
    - exit: 0
    - step: *clean
  expect:
    can_emit_events: false
    warnings: ["`command` permission"]
    messages: [{type: tool-use}, {type: tool-result, output: permission check failed}]
    outcome: {status: failed, hint: yolo}

- name: a refused permission with an answer is a warning
  exchange:
    - stdout: {event: result, result: {status: SUCCESS, response: I could not., denied_actions: [{action: command}]}}
    - exit: 0
    - step: *clean
  expect: {warnings: ["`command` permission"], outcome: {status: completed, text: I could not.}}

- name: another conversation than the one asked for is a rejected resume
  given: {prompt: /clear the cache, resume: {session_id: gone}, timeout: 48h}
  exchange: [{stdout: *init}, {check: settled}, {signal: 15}]
  expect:
    argv: [agy, "--print=Task:\n/clear the cache", --output-format, stream-json, --print-timeout, 172860s,
           --log-file, /private/agy.log, --add-dir, /colony, --conversation, gone]
    outcome: {status: failed, resume: rejected, session_id: ""}

- name: a command that names no format may print text
  given: {command: [agy, -p, hello]}
  exchange: [{stdout: Done.}]
  expect: {structured: false, outcome: {status: completed, text: Done.}}

- name: a used-up quota has its time
  exchange:
    - stdout: {event: result, result: {status: ERROR, error: "Your quota will reset after 2h5m."}}
    - exit: 1
  expect: {outcome: {status: failed, cause: quota, retry_after_ms: 7500000}}

- name: a missing login shows on stderr
  exchange: [{stderr: Authentication required}, {exit: 1}]
  expect: {outcome: {status: failed, cause: auth}}
