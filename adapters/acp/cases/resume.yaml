# Scripted from the ACP schema, and from what real agents were seen to send.
- name: session/resume is preferred, and only this run's cost counts
  given: {system_prompt: Be brief., resume: {session_id: s1, memo: {session-cost: "10000000000"}}}
  exchange:
    - &init {sent: {method: initialize}}
    - stdout: {id: 1, result: {protocolVersion: 1, agentCapabilities: {loadSession: true, sessionCapabilities: {resume: {}}}}}
    - sent: {method: session/resume, params: {sessionId: s1}}
    - &loaded {stdout: {id: 2, result: null}}
    - timer: replay
    - sent: {method: session/prompt, params: {prompt: [{text: Write hello.txt}]}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: usage_update, used: 1, size: 9, cost: {amount: 1.5, currency: USD}}}}
    - &end {stdout: {id: 3, result: {stopReason: end_turn}}}
  expect:
    outcome:
      status: completed
      session_id: s1
      memo: {session-cost: "15000000000"}
      usage: {unknown: {cost_usd_ticks: 5000000000}}

- name: history is skipped, even after the reply to session/load
  given: &resumed {resume: {session_id: s1}}
  exchange:
    - *init
    - &loadable {stdout: {id: 1, result: {protocolVersion: 1, agentCapabilities: {loadSession: true}}}}
    - &load {sent: {method: session/load, params: {sessionId: s1, cwd: /colony, mcpServers: []}}}
    - &done {stdout: {method: session/update, params: {sessionId: s1, update: {sessionUpdate: agent_message_chunk, content: {type: text, text: Done}}}}}
    - *loaded
    - *done
    - timer: replay
    - check: nothing_sent
    - timer: replay
    - &prompt {sent: {method: session/prompt}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, content: {text: New}}}}
    - *end
  expect:
    messages: [{type: text, content: New}]
    outcome: {status: completed, text: New}

- name: an agent with neither method rejects the resume
  given: *resumed
  exchange:
    - *init
    - stdout: {id: 1, result: {protocolVersion: 1}}
  expect:
    outcome: {status: failed, resume: rejected}

- name: gemini's unknown session is rejected
  given: *resumed
  exchange:
    - *init
    - *loadable
    - *load
    - stdout: {id: 2, error: {code: -32603, message: Internal error, data: {details: Invalid session identifier "s1".}}}
  expect:
    outcome: {status: failed, error: Invalid session identifier, resume: rejected}

- name: opencode's error does not tell
  given: *resumed
  exchange:
    - *init
    - *loadable
    - *load
    - stdout: {id: 2, error: {code: -32603, message: "Internal error: OpenCode service failure", data: {service: session}}}
  expect:
    outcome: {status: failed, resume: unknown}

- name: an expired session is rejected
  given: *resumed
  exchange:
    - *init
    - *loadable
    - *load
    - stdout: {id: 2, error: {code: -32000, message: The conversation has expired}}
  expect:
    outcome: {resume: rejected}

- name: a complaint about the request is no rejection
  given: *resumed
  exchange:
    - *init
    - *loadable
    - *load
    - stdout: {id: 2, error: {code: -32602, message: invalid session parameters}}
  expect:
    outcome: {status: failed, resume: not_rejected}

- name: a session that turns out to be missing at the prompt is rejected
  given: *resumed
  exchange:
    - *init
    - *loadable
    - *load
    - *loaded
    - timer: replay
    - *prompt
    - stdout: {id: 3, error: {code: -32602, message: "Session not found: s1"}}
  expect:
    outcome: {resume: rejected}
