# Scripted exchanges. Those of the real agent are in grok-recorded.yaml.
- name: grok, a run with its params
  adapter: grok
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
    argv: [grok, --no-auto-update, agent, --always-approve, stdio]
    outcome: {status: completed, text: Done, session_id: s1}

- name: grok, a failed run without yolo
  adapter: grok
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
    argv: [grok, --no-auto-update, agent, stdio]
    outcome: {status: failed, error: quota exceeded}

- name: grok, a resume uses session/load, advertised or not
  adapter: grok
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
    - sent: {method: session/load, params: {sessionId: s1, cwd: /colony, mcpServers: []}}

- name: grok, stdio follows the effort and the user's arguments
  adapter: grok
  given: {params: {yolo: true, reasoning: high}, extra_args: [--x]}
  expect:
    argv: [grok, --no-auto-update, agent, --always-approve, --effort, high, --x, stdio]

- name: grok, a key picks its login method, a supplement is interjected, and usage comes from _meta
  adapter: grok
  given: {variables: [XAI_API_KEY], steerable: true}
  exchange:
    - *init
    - &logins {stdout: {id: 1, result: {protocolVersion: 1, authMethods: [{id: cached_token}, {id: xai.api_key}]}}}
    - sent: {method: authenticate, params: {methodId: xai.api_key, _meta: {headless: true}}}
    - stdout: {id: 2, result: {}}
    - *new
    - stdout: {id: 3, result: {sessionId: s1}}
    - *prompt
    - *done
    - say: Use tabs.
    - sent: {method: _x.ai/interject, params: {sessionId: s1, text: Use tabs.}}
    - stdout: {id: 5, result: {result: {status: queued}}}
    - check: delivered
    - stdout:
        id: 4
        result:
          stopReason: end_turn
          _meta: {modelId: grok-5, outputTokens: 3, usage: {inputTokens: 10, cachedReadTokens: 6, costUsdTicks: 77}}
  expect:
    outcome: {status: completed, usage: {grok-5: {input: 4, output: 3, cache_read: 6, cost_usd_ticks: 77}}}

- name: grok, without a key the saved login is used
  adapter: grok
  exchange:
    - *init
    - *logins
    - sent: {method: authenticate, params: {methodId: cached_token}}

- name: grok, with neither, the run fails with the fix
  adapter: grok
  exchange:
    - *init
    - stdout: {id: 1, result: {protocolVersion: 1, authMethods: [{id: grok.com}]}}
  expect:
    outcome: {status: failed, hint: XAI_API_KEY}

- name: grok, the login method that it names is used
  adapter: grok
  exchange:
    - *init
    - stdout: {id: 1, result: {protocolVersion: 1, authMethods: [{id: cached_token}, {id: xai.api_key}], _meta: {defaultAuthMethodId: xai.api_key}}}
    - sent: {method: authenticate, params: {methodId: xai.api_key}}

- name: grok, an event may be sent without yolo
  adapter: grok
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
          toolCall:
            kind: execute
            rawInput: {variant: Bash, command: "paseka event emit --stdin <<'EOF'\n{}\nEOF", description: Report, is_background: false}
          options: [{optionId: always-allow, kind: allow_always}, {optionId: allow-once, kind: allow_once}, {optionId: reject-once, kind: reject_once}]
    - sent: {id: p1, result: {outcome: {optionId: allow-once}}}
  expect: {warnings: []}

- name: grok, but not from the background
  adapter: grok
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
          toolCall:
            kind: execute
            rawInput: {variant: Bash, command: "paseka event emit --stdin <<'EOF'\n{}\nEOF", description: Report, is_background: true}
          options: [{optionId: always-allow, kind: allow_always}, {optionId: allow-once, kind: allow_once}, {optionId: reject-once, kind: reject_once}]
    - sent: {id: p1, result: {outcome: {optionId: reject-once}}}

- name: grok, a last response without token counts was cut off if an earlier one had them
  adapter: grok
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {method: _x.ai/session_notification, params: {update: {sessionUpdate: response_completed, usage: {output_tokens: 3}}}}
    - *done
    - &uncounted {stdout: {method: _x.ai/session_notification, params: {update: {sessionUpdate: response_completed}}}}
    - &end {stdout: {id: 3, result: {stopReason: end_turn}}}
  expect:
    outcome: {status: failed, error: stream was cut off}

- name: grok, the counts of an earlier run of the session show that too
  adapter: grok
  given: {resume: {session_id: s1, memo: {counted-model: big}}}
  exchange:
    - *init
    - *hello
    - stdout: {id: 2, result: {models: {currentModelId: big}}}
    - timer: replay
    - *done
    - *uncounted
    - *end
  expect:
    outcome: {status: failed, error: stream was cut off}

- name: grok, an HTTP status that the message lacks is added
  adapter: grok
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {id: 3, error: {code: -32603, message: Internal error, data: {message: Slow down, http_status: 429}}}
  expect:
    outcome: {status: failed, error: "Internal error: Slow down (HTTP 429)"}
