# Scripted. Steering and background tasks follow runs of claude 2.1.358; the rest follows documentation.

- name: supplements reach the turn through its hooks
  given: {steerable: true, params: {yolo: true}}
  exchange:
    - sent: {type: control_request, request_id: paseka-initialize, request: {subtype: initialize}}
    - check: not_ready
    - stdout: &initialized {type: control_response, response: {subtype: success, request_id: paseka-initialize}}
    - sent: {type: user, message: {content: [{type: text, text: Write hello.txt}]}}
    - stdout: &init {type: system, subtype: init, session_id: s1, model: m}
    - say: Use tabs.
    - stdout: {type: control_request, request_id: h1,
               request: {subtype: hook_callback, input: {hook_event_name: PostToolUse, agent_id: sub}}}
    - sent: '"response":{}'
    - stdout: {type: control_request, request_id: h2,
               request: {subtype: hook_callback, input: {hook_event_name: PostToolUse}}}
    - sent: 'Use tabs.","hookEventName":"PostToolUse"'
    - check: delivered
    - say: Add a test.
    - stdout: &stop {type: control_request, request_id: h3,
                     request: {subtype: hook_callback, input: {hook_event_name: Stop}}}
    - sent: {response: {request_id: h3, response: {decision: block}}}
    - check: delivered
    - stdout: *stop
    - sent: '"response":{}'
    - check: not_ready
    - stdout: &done {type: result, subtype: success, is_error: false, result: Done.}
    - check: stdin_closed
  expect:
    argv: [claude, -p, --output-format, stream-json, --input-format, stream-json, --verbose,
           --permission-mode, bypassPermissions, --disallowedTools, AskUserQuestion, EnterPlanMode, ExitPlanMode]
    outcome: {status: completed, text: Done.}

- name: a steerable run is cancelled through the protocol
  given: {steerable: true}
  exchange:
    - sent: initialize
    - stdout: *initialized
    - sent: Write hello.txt
    - stdout: *init
    - cancel: timeout
    - sent: {type: control_request, request: {subtype: interrupt}}
    - stdout: {type: result, subtype: error_during_execution, is_error: true, terminal_reason: aborted_tools}
    - check: settled
  expect: {outcome: {status: aborted}}

- name: the turn after a background task gives the answer, and both are counted
  exchange:
    - stdout: *init
    - stdout: &task {type: system, subtype: task_started, task_id: t1, description: npm test}
    - stdout: {type: result, subtype: success, result: Waiting., model_usage_since_last_result: {m: {inputTokens: 5}}}
    - check: unsettled
    - stdout: {type: system, subtype: task_notification, task_id: t1, status: completed}
    - stdout: *init
    - stdout: {type: result, subtype: success, result: Passed., model_usage_since_last_result: {m: {inputTokens: 2}}}
    - check: settled
  expect:
    warnings: []
    outcome: {status: completed, text: Passed., usage: {m: {input: 7}}}

- name: a background task that never ends does not hold the run
  exchange:
    - stdout: *init
    - stdout: *task
    - stdout: *done
    - timer: background
    - check: settled
    - signal: 15
  expect:
    warnings: ["did not finish: npm test"]
    outcome: {status: completed, text: Done.}

- name: an agent that stays after its result is ended two seconds later
  exchange:
    - stdout: *init
    - stdout: *done
    - wait: 1900ms
    - check: running
    - wait: 100ms
    - check: stopped
    - signal: 15
  expect: {outcome: {status: completed, text: Done.}}

- name: a second turn that is cut short fails the run
  exchange:
    - stdout: *init
    - stdout: *done
    - stdout: *init
    - check: unsettled
  expect: {outcome: {status: failed, error: gave no result}}

- name: a crash after the result fails the run
  exchange: [{stdout: *done}, {stderr: out of memory}, {exit: 3}]
  expect: {outcome: {status: failed, error: out of memory}}

- name: an empty result falls back to the last text, never a sub-agent's
  exchange:
    - stdout: {type: user, message: {content: [{type: tool_result, tool_use_id: c1,
                                                content: [{type: text, text: a cat}, {type: image}]}]}}
    - stdout: {type: assistant, message: {content: [{type: text, text: Mine.}]}}
    - stdout: {type: assistant, parent_tool_use_id: c2, message: {content: [{type: text, text: " Theirs."}]}}
    - stdout: {type: result, subtype: success, result: ""}
  expect:
    messages: [{type: tool-result, output: "a cat\n[image]"}, {type: text, content: Mine. Theirs.}]
    outcome: {status: completed, text: Mine.}

- name: a history that no longer fits is rejected
  given: {resume: {session_id: s1}}
  exchange:
    - stdout: *init
    - stdout: {type: result, subtype: success, result: Prompt is too long, terminal_reason: prompt_too_long}
  expect: {outcome: {status: failed, resume: rejected}}

- name: whole-session totals lose what the memo holds
  given: {resume: {session_id: s1, memo: {usage: '[["m",[10,4,0,0,100000000]]]'}}}
  exchange:
    - stdout: {type: system, subtype: init, session_id: s1, claude_code_version: 2.1.280}
    - stdout: &totals {type: result, subtype: success, modelUsage: {m: {inputTokens: 15, outputTokens: 6, costUSD: 0.03}}}
  expect: {outcome: {usage: {m: {input: 5, output: 2, cost_usd_ticks: 200000000}}}}

- name: older versions count from zero after a resume
  given: {resume: {session_id: s1, memo: {usage: '[["m",[10,4,0,0,100000000]]]'}}}
  exchange:
    - stdout: {type: system, subtype: init, session_id: s1, claude_code_version: 2.1.200}
    - stdout: *totals
  expect: {outcome: {usage: {m: {input: 15, output: 6}}}}

- name: an MCP server that failed is a warning
  exchange:
    - stdout: {type: system, subtype: init, mcp_servers: [{name: docs, status: failed}]}
    - stdout: *done
  expect: {warnings: [could not start the MCP server docs]}
