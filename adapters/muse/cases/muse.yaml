# Scripted from documentation and from the MSP wire types in `muse-code-msp` 1.4.13. Muse has not been run.
- name: a whole turn, whose events overtake the reply to turn/start
  given: {system_prompt: Be brief., params: {model: spark, reasoning: high}, extra_args: [--x]}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {schema: {version: 1}}}}
    - &initialized {sent: {method: initialized}}
    - sent:
        method: session/start
        params: {commandId: 018bcfe5-6800-7def-8123-456789abcdf0, workspaceRoot: /colony, approvalMode: onRequest, modelId: spark}
    - &opened {stdout: {id: 2, result: {session: {sessionId: s, modelId: spark}}}}
    - sent:
        method: turn/start
        params:
          commandId: &turn_id 018bcfe5-6800-7def-8123-456789abcdf1
          sessionId: s
          reasoningEffort: high
          input: [{type: text, text: "Be brief.\n\n---\n\nWrite hello.txt"}]
    - stdout: {method: item/completed, params: {item: {itemId: r, turnId: *turn_id, kind: reasoning, summary: [Hm.]}}}
    - stdout: {id: 3, result: {turnId: *turn_id}}
    - stdout: {method: item/completed, params: {item: {itemId: o, turnId: older, kind: agentMessage, text: Old}}}
    - stdout: {method: item/completed, params: {item: {itemId: n, kind: agentMessage, text: Writing.}}}
    - stdout: {method: item/started, params: {item: {itemId: c, kind: toolCall, tool: write_file, args: '{"pa'}}}
    - stdout: {method: item/updated, params: {item: {itemId: c, kind: toolCall, tool: write_file, args: '{"path":"a"}'}}}
    - stdout: {method: item/completed, params: {item: {itemId: c, kind: toolCall, status: completed, visibleOutput: ok}}}
    - stdout: {method: item/started, params: {item: {itemId: m, kind: agentMessage}}}
    - stdout: {method: item/delta, params: {itemId: m, field: text, delta: Do}}
    - stdout: {method: item/completed, params: {item: {itemId: m, kind: agentMessage, text: Done}}}
    - stdout:
        method: session/tokenUsage
        params: {promptTokens: 10, usage: &counts {inputTokens: 4, outputTokens: 3, cachedTokens: 6}}
    - stdout: {method: turn/completed, params: {turnId: *turn_id, terminal: completed, usage: *counts}}
    - check: settled
    - check: stdin_closed
  expect:
    argv: [muse, serve, --trust-workspace, --disable-request-user-input, --x]
    warnings: []
    messages:
      - {type: thinking, content: Hm.}
      - {type: text, content: Writing.}
      - {type: tool-use, tool: write_file, input: {path: a}}
      - {type: tool-result, output: ok}
      - {type: text, content: Done}
    outcome: {status: completed, text: Done, session_id: s, usage: {spark: {input: 4, output: 3, cache_read: 6}}}

- name: yolo lifts the sandbox, and approves each stage once
  given: {params: {yolo: true}}
  exchange:
    - *init
    - *hello
    - *initialized
    - sent: {params: {approvalMode: allowAll}}
    - *opened
    - &turn {sent: {method: turn/start}}
    - &accepted {stdout: {id: 3, result: {turnId: u}}}
    - &ask
      stdout:
        id: r
        method: approval/request
        params: &approval
          sessionId: s
          approvalId: a
          currentRequirementId: {approvalId: a, sourceIndex: 0}
          subject: {command: make}
          availableChoices: &choices
            - {choiceId: always, decision: approvedPolicyAmendment}
            - {choiceId: once, decision: approved}
            - {choiceId: deny, decision: denied}
    - &receipt {sent: {id: r, result: {}}}
    - sent: {method: approval/decide, params: {approvalId: a, choiceId: once, requirementId: {sourceIndex: 0}}}
    - stdout: {method: approval/requested, params: *approval}
    - check: nothing_sent
    - stdout:
        method: approval/updated
        params: {sessionId: s, approvalId: a, currentRequirementId: {sourceIndex: 1}, availableChoices: *choices}
    - sent: {method: approval/decide, params: {requirementId: {sourceIndex: 1}}}
  expect:
    argv: [muse, serve, --trust-workspace, --disable-request-user-input, --disable-sandbox]
    warnings: []

- name: without yolo an approval is denied, and a question is declined
  exchange:
    - *init
    - *hello
    - *initialized
    - &start {sent: {method: session/start}}
    - *opened
    - *turn
    - *accepted
    - *ask
    - *receipt
    - sent: {method: approval/decide, params: {choiceId: deny}}
    - stdout: {method: userInput/requested, params: {sessionId: s, userInputId: q}}
    - sent: {method: userInput/cancel, params: {userInputId: q}}
    - &answer {stdout: {method: item/completed, params: {item: {itemId: m, kind: agentMessage, text: Done}}}}
    - &end {stdout: {method: turn/completed, params: {sessionId: s, turnId: u, terminal: completed}}}
  expect:
    warnings: ["`make` was denied", asked a question]
    outcome: {status: completed}

- name: a decision that is not taken ends the run instead of leaving it waiting
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *turn
    - *accepted
    - *ask
    - *receipt
    - sent: {method: approval/decide}
    - stdout: {id: 4, error: {code: -32602, message: bad choice, data: {kind: approvalChoiceInvalid}}}
    - check: settled
  expect:
    outcome: {status: failed, error: bad choice}

- name: plan takes away writing and the shell
  given: {params: {plan: true, yolo: true}}
  expect:
    argv: [muse, serve, --trust-workspace, --disable-request-user-input, --disable-write, --disable-shell]

- name: an unknown level of reasoning is refused
  given: {params: {reasoning: huge}}
  expect: {refused: huge}

- name: a failed turn gives muse's words and keeps its usage
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *turn
    - *accepted
    - stdout: {method: view/gap, params: {sessionId: s}}
    - stdout:
        method: turn/completed
        params: {terminal: failed, error: {kind: authRequired, message: no login}, usage: {inputTokens: 7}}
  expect:
    warnings: [dropped some events]
    outcome: {status: failed, error: no login, hint: muse login, usage: {spark: {input: 7}}}

- name: exit 0 in the middle of a turn is a failure
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *turn
    - *accepted
  expect:
    outcome: {status: failed, error: before the end of its turn, session_id: s}

- name: another version of the protocol is refused
  exchange:
    - *init
    - stdout: {id: 1, result: {schema: {version: 2}}}
  expect:
    outcome: {status: failed, error: version 2}

- name: a supplement steers the turn, and a cancel interrupts it
  given: {steerable: true}
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *turn
    - *accepted
    - say: Use tabs.
    - sent: {method: turn/steer, params: {sessionId: s, expectedTurnId: u, input: [{text: Use tabs.}]}}
    - stdout: {id: 4, result: {status: accepted}}
    - check: delivered
    - cancel: timeout
    - sent: {method: turn/interrupt, params: {sessionId: s, turnId: u}}
    - stdout: {method: turn/completed, params: {turnId: u, terminal: cancelled}}
  expect:
    outcome: {status: aborted}

- name: MCP servers go to a muse that grants the capability
  given: &with_mcp
    mcp: {docs: {command: srv, env: {TOKEN: x}}, web: {type: http, url: "https://mcp.example"}}
  exchange:
    - sent: {method: initialize, params: {capabilities: {requestedCapabilities: [sessionMcp]}}}
    - stdout: {id: 1, result: {schema: {version: 1}, grantedCapabilities: [sessionMcp]}}
    - *initialized
    - sent:
        params:
          config:
            mcpServers:
              docs: {transport: stdio, command: srv, env: {TOKEN: "[secret:TOKEN]"}}
              web: {transport: streamableHttp, url: "https://mcp.example"}

- name: and are reported as left out by one that does not
  given: *with_mcp
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
  expect: {warnings: ["`docs` is left out"]}

- name: a resume sets the approval mode and the model again
  given: {resume: {session_id: s}, params: {model: big}}
  exchange:
    - *init
    - *hello
    - *initialized
    - &resume {sent: {method: session/resume, params: {sessionId: s, excludeItems: true}}}
    - *opened
    - sent: {method: session/setApprovalMode, params: {sessionId: s, mode: onRequest}}
    - stdout: {id: 3, result: {}}
    - sent: {method: session/setModel, params: {model: {modelId: big}}}
    - stdout: {id: 4, result: {}}
    - *turn
    - stdout: {id: 5, result: {turnId: u}}
    - *answer
    - *end
  expect:
    outcome: {status: completed, session_id: s}

- name: a missing session is rejected
  given: &resumed {resume: {session_id: s}}
  exchange:
    - *init
    - *hello
    - *initialized
    - *resume
    - stdout: {id: 2, error: {code: -32020, message: not found, data: {kind: sessionNotFound}}}
  expect:
    outcome: {status: failed, resume: rejected}

- name: a session in use is a transient rejection
  given: *resumed
  exchange:
    - *init
    - *hello
    - *initialized
    - *resume
    - stdout: {id: 2, error: {code: -32021, message: busy, data: {kind: sessionInUse}}}
  expect:
    outcome: {status: failed, resume: transient}

- name: the answer is kept if muse then exits with 1
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *turn
    - *accepted
    - *answer
    - *end
    - exit: 1
  expect:
    outcome: {status: failed, error: exit code 1, text: Done}

- name: an empty turn fails
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *turn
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
    - *turn
    - *accepted
    - stdout: {method: turn/retryScheduled, params: {turnId: u, reason: HTTP 429}}
    - signal: 15
  expect:
    outcome: {error: "rate limit: HTTP 429", cause: rate_limit}

- name: an allowed command is approved once, and no other is
  given: {params: {allow: [npm test]}}
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *turn
    - *accepted
    - stdout:
        method: approval/requested
        params: {sessionId: s, approvalId: a, currentRequirementId: 0, subject: {kind: shell, command: npm test}, availableChoices: *choices}
    - sent: {params: {approvalId: a, choiceId: once}}
    - stdout:
        method: approval/requested
        params: {sessionId: s, approvalId: b, currentRequirementId: 0, subject: {kind: shell, command: npm publish}, availableChoices: *choices}
    - sent: {params: {approvalId: b, choiceId: deny}}
    - stdout:
        method: approval/requested
        params: {sessionId: s, approvalId: c, currentRequirementId: 0, subject: {kind: network, command: npm test}, availableChoices: *choices}
    - sent: {params: {approvalId: c, choiceId: deny}}

- name: a used-up plan has its time
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *turn
    - *accepted
    - stdout:
        method: turn/completed
        params: {terminal: failed, error: {kind: modelError, message: Later, quota: {limitKind: tierLimit, resetsAtMs: 1700007200000}}}
  expect: {outcome: {status: failed, cause: quota, retry_at: 1700007200}}

- name: a host that can wait is left the long waits
  given: {stop_at_limit: true}
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *turn
    - *accepted
    - &busy {stdout: {method: turn/modelRetryScheduled, params: {httpStatus: 503, retryDelayMs: 2000}}}
    - check: unsettled
    - stdout: {method: turn/modelRetryScheduled, params: {httpStatus: 429, retryDelayMs: 90000}}
    - check: settled
  expect: {outcome: {status: failed, cause: rate_limit, retry_after_ms: 90000, session_id: s}}

- name: an answer ends the retry
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *turn
    - *accepted
    - *busy
    - *answer
    - signal: 15
  expect: {outcome: {cause: none}}
