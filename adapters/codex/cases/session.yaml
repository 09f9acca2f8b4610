# Scripted from the types that `codex app-server generate-ts` writes, and from the errors of 0.177.3.
- name: the params reach the thread and the turn
  given: {system_prompt: Be brief., params: {model: gpt, reasoning: high}, options: {service_tier: priority}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {}}}
    - &initialized {sent: {method: initialized}}
    - sent:
        method: thread/start
        params:
          model: gpt
          developerInstructions: Be brief.
          serviceTier: priority
          sandbox: workspace-write
          approvalPolicy: on-request
          approvalsReviewer: user
          config: {model_reasoning_effort: high, features.fast_mode: true}
    - &opened {stdout: {id: 2, result: {thread: {id: t}, model: gpt, sandbox: {type: readOnly}}}}
    - sent: {method: thread/name/set, params: {threadId: t, name: 0123456789abcdef}}
    - sent: {method: turn/start, params: {threadId: t, effort: high, input: [{type: text, text: Write hello.txt}]}}
    - &began {stdout: {method: turn/started, params: {threadId: t, turn: {id: u}}}}
    - &done {stdout: {method: item/completed, params: {threadId: t, turnId: u, item: {type: agentMessage, id: m, text: Done}}}}
    - &end {stdout: {method: turn/completed, params: {threadId: t, turn: {id: u, status: completed}}}}
    - check: settled
    - check: stdin_closed
  expect:
    warnings: [did not accept the service tier]
    outcome: {status: completed, text: Done, session_id: t}

- name: the sandbox option narrows the default
  given: {options: {sandbox: read-only}}
  exchange:
    - *init
    - *hello
    - *initialized
    - sent: {params: {sandbox: read-only}}

- name: yolo lifts the sandbox and grants what is still asked, but answers no question
  given: {params: {yolo: true}}
  exchange:
    - *init
    - *hello
    - *initialized
    - sent: {params: {sandbox: danger-full-access, approvalPolicy: never}}
    - *opened
    - &name {sent: {method: thread/name/set}}
    - &turn {sent: {method: turn/start}}
    - *began
    - &command {stdout: {id: 0, method: item/commandExecution/requestApproval, params: {threadId: t, command: make}}}
    - sent: {id: 0, result: {decision: accept}}
    - &widen {stdout: {id: 1, method: item/permissions/requestApproval, params: {permissions: {network: {enabled: true}, other: 1}}}}
    - sent: '"result":{"permissions":{"network":{"enabled":true}},"scope":"turn"}'
    - &mcp {stdout: {id: 2, method: mcpServer/elicitation/request, params: {message: Allow, _meta: {codex_approval_kind: mcp_tool_call}}}}
    - sent: {id: 2, result: {action: accept}}
    - stdout: {id: 3, method: mcpServer/elicitation/request, params: {message: Your name}}
    - sent: {id: 3, result: {action: decline}}
    - stdout: {id: x, method: item/tool/call, params: {}}
    - sent: {id: x, error: {code: -32601}}
  expect: {warnings: [asked a question], can_emit_events: true}

- name: without yolo every request is declined
  exchange:
    - *init
    - *hello
    - *initialized
    - &start {sent: {method: thread/start}}
    - *opened
    - *name
    - *turn
    - *began
    - &accepted {stdout: {id: 4, result: {turn: {id: u}}}}
    - *command
    - sent: {id: 0, result: {decision: decline}}
    - *widen
    - sent: '"permissions":{}'
    - *mcp
    - sent: {id: 2, result: {action: decline}}
  expect: {warnings: [run `make`, widen its sandbox, MCP tool]}

- name: plan asks for the read-only sandbox, and fails before the turn without it
  given: {params: {plan: true, yolo: true}}
  exchange:
    - *init
    - *hello
    - *initialized
    - sent: {params: {sandbox: read-only}}
    - stdout: {id: 2, result: {thread: {id: t}, sandbox: {type: workspaceWrite}}}
    - check: nothing_sent
  expect:
    outcome: {status: failed, error: plan cannot be enforced}

- name: tools are shown, and the final answer beats later messages and other threads
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - stdout: {method: item/started, params: {item: {type: commandExecution, id: c, command: make}}}
    - stdout: {method: item/completed, params: {item: {type: commandExecution, id: c, aggregatedOutput: oops, exitCode: 2}}}
    - stdout:
        method: item/completed
        params: {item: {type: mcpToolCall, id: d, server: s, tool: find, arguments: {q: 1}, result: {content: [{text: hit}]}}}
    - stdout: {method: item/completed, params: {item: {type: agentMessage, id: a, text: Final., phase: final_answer}}}
    - stdout: {method: item/completed, params: {threadId: child, item: {type: agentMessage, id: b, text: Child}}}
    - stdout: {method: turn/completed, params: {threadId: child, turn: {id: v, status: failed}}}
    - *done
    - *end
  expect:
    messages:
      - {type: tool-use, tool: exec_command, input: {command: make}}
      - {type: tool-result, output: oops}
      - {type: tool-use, tool: mcp__s__find, input: {q: 1}}
      - {type: tool-result, output: hit}
      - {type: text, content: Final.Done}
    outcome: {status: completed, text: Final.}

- name: a repeated usage report counts once, and a cut stream fails
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - &usage
      stdout:
        method: thread/tokenUsage/updated
        params:
          turnId: u
          tokenUsage:
            total: {inputTokens: 100}
            last: {inputTokens: 10, cachedInputTokens: 3, cacheWriteInputTokens: 2, outputTokens: 4}
    - *usage
    - *done
  expect:
    outcome:
      status: failed
      error: before the end of its turn
      usage: {gpt: {input: 5, output: 4, cache_read: 3, cache_write: 2}}

- name: a supplement steers the live turn
  given: {steerable: true}
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *accepted
    - check: not_ready
    - *began
    - say: Use tabs.
    - sent: {method: turn/steer, params: {threadId: t, expectedTurnId: u, input: [{text: Use tabs.}]}}
    - stdout: {id: 5, result: {turnId: u}}
    - check: delivered
    - *end
    - check: not_ready

- name: a cancel interrupts the turn
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - cancel: timeout
    - sent: {method: turn/interrupt, params: {threadId: t, turnId: u}}
    - stdout: {method: turn/completed, params: {turn: {id: u, status: interrupted}}}
    - check: settled
  expect:
    outcome: {status: aborted, session_id: t, relaunch: false}

- name: endless retries are ended
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - &retry {stdout: {method: error, params: {error: {message: Reconnecting... waiting for network}, willRetry: true}}}
    - *retry
    - *retry
    - *retry
    - *retry
    - *retry
    - *retry
    - *retry
    - *retry
    - *retry
    - *retry
    - *retry
    - *retry
    - *retry
    - *retry
    - check: unsettled
    - *retry
    - check: settled
    - signal: 15
  expect:
    outcome: {status: failed, error: retrying without end, hint: network}

- name: a stalled initialize is worth one more start
  exchange:
    - *init
    - cancel: handshake
    - signal: 15
  expect:
    outcome: {status: failed, error: initialize, relaunch: true}

- name: a stalled thread is not
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - cancel: handshake
    - signal: 15
  expect:
    outcome: {error: thread/start, relaunch: false}

- name: a silent turn after a failed model refresh is, on a new thread
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - &catalog {stderr: "ERROR failed to refresh available models: timeout"}
    - stdout: {method: item/completed, params: {item: {type: userMessage, id: p}}}
    - cancel: first_progress
    - signal: 15
  expect:
    outcome: {relaunch: true, session_id: ""}

- name: a turn that had begun to work is not
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - *catalog
    - *done
    - cancel: first_progress
    - signal: 15
  expect:
    outcome: {relaunch: false, session_id: t}

- name: an unknown thread is rejected
  given: &resumed {resume: {session_id: t}}
  exchange:
    - *init
    - *hello
    - *initialized
    - &resume {sent: {method: thread/resume, params: {threadId: t, excludeTurns: true}}}
    - stdout: {id: 2, error: {code: -32600, message: no rollout found for thread id t}}
  expect:
    outcome: {status: failed, resume: rejected}

- name: a thread that another process holds is a transient rejection
  given: *resumed
  exchange:
    - *init
    - *hello
    - *initialized
    - *resume
    - stdout: {id: 2, error: {code: -32600, message: thread t already has an active writer}}
  expect:
    outcome: {status: failed, resume: transient}

- name: the answer is kept if codex then exits with 1
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - *done
    - *end
    - exit: 1
  expect:
    outcome: {status: failed, error: exit code 1, text: Done}

- name: a final answer is kept if codex is killed before the end of its turn
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - &last_word {stdout: {method: item/completed, params: {item: {type: agentMessage, id: f, text: Fixed., phase: final_answer}}}}
    - signal: 9
  expect:
    outcome: {status: failed, text: Fixed.}

- name: a final answer outlasts a later message and a failure of the turn
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - *last_word
    - *done
    - stdout: {method: turn/completed, params: {turn: {id: u, status: failed, error: {message: compaction failed}}}}
  expect:
    outcome: {status: failed, error: compaction failed, text: Fixed.}

- name: an empty turn fails
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - *end
  expect:
    outcome: {status: failed, error: turn was empty}

- name: a retry names the rate limit
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - *turn
    - *began
    - *accepted
    - stdout:
        method: error
        params:
          willRetry: true
          error: {message: Reconnecting... 1/5, codexErrorInfo: {responseStreamDisconnected: {httpStatusCode: 429}}}
    - signal: 15
  expect:
    outcome: {error: "rate limit, HTTP 429: Reconnecting"}
