# Scripted from documentation. None of these agents has been run.
- name: kiro, a run with its params
  adapter: kiro
  given: {params: {yolo: true, model: big}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
    - sent: {method: session/set_model, params: {sessionId: s1, modelId: big}}
    - stdout: {id: 3, result: {}}
    - &prompt {sent: {method: session/prompt}}
    - &ask
      stdout:
        id: p1
        method: session/request_permission
        params:
          toolCall: {toolCallId: c1, title: Write a.txt, kind: edit}
          options: [{optionId: always, kind: allow_always}, {optionId: once, kind: allow_once}, {optionId: deny, kind: reject_once}]
    - sent: {id: p1, result: {outcome: {outcome: selected, optionId: once}}}
    - &done {stdout: {method: session/update, params: {sessionId: s1, update: {sessionUpdate: agent_message_chunk, content: {type: text, text: Done}}}}}
    - stdout: {id: 4, result: {stopReason: end_turn}}
  expect:
    argv: [kiro-cli, acp, --trust-all-tools]
    outcome: {status: completed, text: Done, session_id: s1}

- name: kiro, a failed run without yolo
  adapter: kiro
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *ask
    - sent: {id: p1, result: {outcome: {outcome: selected, optionId: deny}}}
    - stdout: {id: 3, error: {code: -32603, message: Internal error, data: quota exceeded}}
  expect:
    argv: [kiro-cli, acp]
    outcome: {status: failed, error: quota exceeded}

- name: kiro, the prompt goes under two names, and a supplement steers the turn
  adapter: kiro
  given: {steerable: true}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - sent: {params: {prompt: [{text: Write hello.txt}], content: [{text: Write hello.txt}]}}
    - check: not_ready
    - *done
    - say: Use tabs.
    - sent: {method: _session/steer, params: {sessionId: s1, message: Use tabs.}}
    - stdout: {id: 4, result: {queued: true}}
    - check: delivered
    - stdout: {id: 3, result: {stopReason: end_turn}}
    - check: not_ready

- name: kiro, an error after finished work is still a failure
  adapter: kiro
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *done
    - stdout: {id: 3, error: {code: -32603, message: Internal error, data: Kiro failed to generate a response}}
  expect:
    outcome: {status: failed, hint: may be done}

- name: kiro, an oversized image in the history ruins the session
  adapter: kiro
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
    - sent: {method: session/load, params: {sessionId: s1, cwd: /colony, mcpServers: []}}
    - stdout: {id: 2, result: null}
    - timer: replay
    - *prompt
    - stdout: {id: 3, error: {code: -32603, message: Internal error, data: "image.source.base64.data: dimensions exceed 8000"}}
  expect:
    outcome: {resume: rejected}
