# Scripted from the ACP schema, and from what real agents were seen to send.
- name: yolo grants once, never for good
  given: {params: {yolo: true}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
    - &prompt {sent: {method: session/prompt}}
    - &ask
      stdout:
        id: p1
        method: session/request_permission
        params:
          toolCall: {toolCallId: c1, title: Write a.txt, kind: edit}
          options: [{optionId: always, kind: allow_always}, {optionId: once, kind: allow_once}, {optionId: deny, kind: reject_once}]
    - &allowed {sent: {id: p1, result: {outcome: {outcome: selected, optionId: once}}}}
  expect: {warnings: [], can_emit_events: true}

- name: without yolo a request is denied, and the run goes on
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *ask
    - &denied {sent: {id: p1, result: {outcome: {outcome: selected, optionId: deny}}}}
    - stdout: {method: session/update, params: {sessionId: s1, update: {sessionUpdate: agent_message_chunk, content: {type: text, text: Done}}}}
    - stdout: {id: 3, result: {stopReason: end_turn}}
  expect:
    can_emit_events: false
    warnings: ["`Write a.txt` was denied"]
    outcome: {status: completed}

- name: a grant for the session is preferred
  given: {params: {yolo: true}}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout:
        id: 0
        method: session/request_permission
        params: {options: [{optionId: once, kind: allow_once}, {optionId: approve_for_session, kind: allow_always}]}
    - sent: {id: 0, result: {outcome: {optionId: approve_for_session}}}

- name: with only lasting choices on offer, none is made
  given: {params: {yolo: true}}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {id: 0, method: session/request_permission, params: {options: [{optionId: a, kind: allow_always}]}}
    - sent: {id: 0, error: {code: -32603}}
  expect: {warnings: [no grant]}

- name: emitting an event is allowed without yolo
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout:
        id: p1
        method: session/request_permission
        params:
          toolCall: {toolCallId: c1, kind: execute, rawInput: {command: "paseka event emit --stdin <<'EOF'\n{}\nEOF"}}
          options: [{optionId: once, kind: allow_once}, {optionId: deny, kind: reject_once}]
    - *allowed
  expect: {warnings: []}

- name: the client runs no commands for the agent
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {id: t, method: terminal/create, params: [of, an, odd, shape]}
    - sent: {id: t, error: {code: -32601}}

- name: plan switches to a mode that is known to be read-only, and denies requests
  given: {params: {plan: true, yolo: true}}
  exchange:
    - *init
    - &gemini {stdout: {id: 1, result: {protocolVersion: 1, agentInfo: {name: gemini-cli, version: 0.72.0}}}}
    - *new
    - &modes {stdout: {id: 2, result: {sessionId: s1, modes: {currentModeId: default, availableModes: [{id: default}, {id: plan}]}}}}
    - &setplan {sent: {method: session/set_mode, params: {sessionId: s1, modeId: plan}}}
    - &ok3 {stdout: {id: 3, result: {}}}
    - *prompt
    - *ask
    - *denied
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, content: {text: I may not.}}}}
    - &end4 {stdout: {id: 4, result: {stopReason: end_turn}}}
  expect:
    warnings: [plan is on]
    outcome: {status: completed}

- name: plan fails before the prompt on any other agent, even one with a mode of that name
  given: {params: {plan: true}}
  exchange:
    - *init
    - stdout: {id: 1, result: {protocolVersion: 1, agentInfo: {name: OpenCode, version: 1.19.5}}}
    - *new
    - *modes
    - check: nothing_sent
    - check: stdin_closed
  expect:
    outcome: {status: failed, error: plan cannot be enforced, hint: plan_mode}

- name: a change to the workspace in the mode that the user vouched for ends the run
  given: {params: {plan: true}, options: {plan_mode: plan}}
  exchange:
    - *init
    - *hello
    - *new
    - *modes
    - *setplan
    - *ok3
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: a, kind: edit, status: completed, locations: [{path: /home/user/plan.md}]}}}
    - check: unsettled
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: b, kind: edit, status: completed, locations: [{path: /colony/a.txt}]}}}
    - check: settled
    - *end4
  expect:
    outcome: {status: failed, error: changed /colony/a.txt}

- name: a write that the mode stops is a warning
  given: {params: {plan: true}}
  exchange:
    - *init
    - *gemini
    - *new
    - *modes
    - *setplan
    - *ok3
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call_update, toolCallId: a, kind: edit, status: failed}}}
    - *end4
  expect:
    warnings: [plan stopped it]
    outcome: {status: completed}

- name: under plan, every location of a call counts
  given: {params: {plan: true}}
  exchange:
    - *init
    - *gemini
    - *new
    - *modes
    - *setplan
    - *ok3
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: a, kind: move, status: completed, locations: [{path: /a.md}, {path: /colony/b.md}, {path: /z.md}]}}}
    - *end4
  expect:
    outcome: {status: failed, error: changed /colony/b.md}

- name: under plan, every diff counts, in any update of the call
  given: {params: {plan: true}}
  exchange:
    - *init
    - *gemini
    - *new
    - *modes
    - *setplan
    - *ok3
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: a, kind: edit, locations: [{path: /a.md}]}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call_update, toolCallId: a, status: completed, content: [{type: diff, path: /a.md}, {type: diff, path: /colony/b.md}]}}}
    - *end4
  expect:
    outcome: {status: failed, error: changed /colony/b.md}

- name: under plan, a path that reaches the workspace through `..` counts
  given: {params: {plan: true}}
  exchange:
    - *init
    - *gemini
    - *new
    - *modes
    - *setplan
    - *ok3
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: a, kind: edit, status: completed, locations: [{path: /home/.././colony/a.txt}]}}}
    - *end4
  expect:
    outcome: {status: failed, error: plan was broken}

- name: under plan, a path that leaves the workspace through `..` does not, nor does a neighbour
  given: {params: {plan: true}}
  exchange:
    - *init
    - *gemini
    - *new
    - *modes
    - *setplan
    - *ok3
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: a, kind: edit, status: completed, locations: [{path: /colony/../a.md}, {path: ../b.md}, {path: /colony2/c.md}]}}}
    - *end4
  expect:
    warnings: []
    outcome: {status: completed}

- name: under plan, a change that names no file is a warning
  given: {params: {plan: true}}
  exchange:
    - *init
    - *gemini
    - *new
    - *modes
    - *setplan
    - *ok3
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: a, kind: delete, status: completed}}}
    - *end4
  expect:
    warnings: [did not say which]
    outcome: {status: completed}

- name: leaving the read-only mode ends the run
  given: {params: {plan: true}}
  exchange:
    - *init
    - *gemini
    - *new
    - *modes
    - *setplan
    - *ok3
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: current_mode_update, currentModeId: default}}}
  expect:
    outcome: {status: failed, error: moved to the mode `default`}

- name: after a cancel, requests are answered as cancelled and usage is kept
  given: {params: {yolo: true}}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - cancel: timeout
    - sent: {method: session/cancel, params: {sessionId: s1}}
    - *ask
    - sent: {id: p1, result: {outcome: {outcome: cancelled}}}
    - stdout: {id: 3, result: {stopReason: cancelled, usage: {inputTokens: 5, outputTokens: 2}}}
  expect:
    outcome: {status: aborted, session_id: s1, usage: {unknown: {input: 5, output: 2}}}
