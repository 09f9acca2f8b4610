# Scripted from documentation. None of these agents has been run.
- name: reasonix, a run with its params
  adapter: reasonix
  given: {params: {yolo: true, model: big, reasoning: high}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - stdout: {id: 2, result: {sessionId: s1, configOptions: [{id: effort, options: [{value: high}]}]}}
    - sent: {method: session/set_model, params: {sessionId: s1, modelId: big}}
    - stdout: {id: 3, result: {}}
    - sent: {method: session/set_config_option, params: {configId: effort, value: high}}
    - stdout: {id: 4, result: {}}
    - &prompt {sent: {method: session/prompt}}
    - &ask
      stdout:
        id: p1
        method: session/request_permission
        params:
          toolCall: {toolCallId: c1, title: Write a.txt, kind: edit}
          options: [{optionId: always, kind: allow_always}, {optionId: once, kind: allow_once}, {optionId: deny, kind: reject_once}]
    - sent: {id: p1, result: {outcome: {outcome: selected, optionId: once}}}
    - stdout: {method: session/update, params: {sessionId: s1, update: {sessionUpdate: agent_message_chunk, content: {type: text, text: Done}}}}
    - stdout: {id: 5, result: {stopReason: end_turn}}
  expect:
    argv: [reasonix, acp, --profile, balanced, --planner, auto, --sandbox-network, auto, --sandbox-bash, auto, --workspace-only]
    outcome: {status: completed, text: Done, session_id: s1}

- name: reasonix, a failed run without yolo
  adapter: reasonix
  exchange:
    - *init
    - *hello
    - *new
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
    - *prompt
    - *ask
    - &denied {sent: {id: p1, result: {outcome: {outcome: selected, optionId: deny}}}}
    - stdout: {id: 3, error: {code: -32603, message: Internal error, data: quota exceeded}}
  expect:
    outcome: {status: failed, error: quota exceeded}

- name: reasonix, yolo answers neither a question nor a request that needs a fresh decision
  adapter: reasonix
  given: {params: {yolo: true}}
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
          toolCall: {toolCallId: ask-1, title: Which one}
          options: &choices [{optionId: once, kind: allow_once}, {optionId: deny, kind: reject_once}]
    - *denied
    - stdout:
        id: p1
        method: session/request_permission
        params: {toolCall: {toolCallId: c, _meta: {reasonix.io: {fresh: true}}}, options: *choices}
    - *denied
  expect: {warnings: [only a person]}

- name: reasonix, the newest status gives the usage, and the stop reason error fails
  adapter: reasonix
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout:
        method: _reasonix.io/session/status_update
        params:
          sequence: 2
          status: {usage: {turn: {promptTokens: 10, completionTokens: 3, cacheHitTokens: 6, estimatedCost: 0.5, currency: USD}}}
    - stdout: {method: _reasonix.io/session/status_update, params: {sequence: 1, status: {usage: {turn: {promptTokens: 99}}}}}
    - stdout: {id: 3, result: {stopReason: error}}
  expect:
    outcome: {status: failed, usage: {unknown: {input: 4, output: 3, cache_read: 6, cost_usd_ticks: 5000000000}}}

- name: reasonix, a locked session is a transient rejection
  adapter: reasonix
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
    - sent: {method: session/resume, params: {sessionId: s1}}
    - stdout: {id: 2, error: {code: -32600, message: this session is in use}}
  expect:
    outcome: {resume: transient}
