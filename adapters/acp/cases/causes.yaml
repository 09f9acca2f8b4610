# Scripted from runs of grok 1.0.41, hermes 0.19.0 and kimi 2.1.0.
- name: an error in reply to the prompt has its cause
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
    - &prompt {sent: {method: session/prompt}}
    - stdout: {id: 3, error: {code: -32003, message: Rate limited, data: Try again in 20s}}
  expect: {outcome: {status: failed, cause: rate_limit, retry_after_ms: 20000}}

- name: so has a missing login
  exchange: [*init, *hello, *new, {stdout: {id: 2, error: {code: -32000, message: Authentication required}}}]
  expect: {outcome: {status: failed, cause: auth}}

- name: grok, a run that is ended during a retry has its cause
  adapter: grok
  given: {stop_at_limit: true}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout:
        method: _x.ai/session_notification
        params:
          sessionId: s1
          update: {sessionUpdate: retry_state, reason: "API error (status 503 Service Unavailable)", error_type: api}
    - check: unsettled
    - signal: 15
  expect: {outcome: {cause: overloaded}}

- name: grok, an answer ends the retry, and its words are no cause
  adapter: grok
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout:
        method: _x.ai/session_notification
        params:
          sessionId: s1
          update: {sessionUpdate: retry_state, reason: "API error (status 503 Service Unavailable)", error_type: api}
    - &words {stdout: {method: session/update, params: {sessionId: s1, update: {sessionUpdate: agent_message_chunk, content: {type: text, text: Rate limit}}}}}
    - signal: 15
  expect: {outcome: {cause: none}}

- name: grok, empty credit is not sat out if the host can fall back
  adapter: grok
  given: {stop_at_limit: true}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout:
        method: _x.ai/session_notification
        params:
          sessionId: s1
          update: {sessionUpdate: retry_state, reason: "insufficient_quota: You exceeded your current quota.", error_type: rate_limited}
    - &cancelled {sent: {method: session/cancel}}
    - check: settled
    - &stopped {stdout: {id: 3, result: {stopReason: cancelled}}}
  expect: {outcome: {status: failed, cause: credit, session_id: s1}}

- name: grok, usage is known after each call
  adapter: grok
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout:
        method: _x.ai/session_notification
        params:
          sessionId: s1
          update: {sessionUpdate: response_completed, usage: {input_tokens: 101, output_tokens: 37, cache_read_input_tokens: 1003}}
    - stdout:
        method: _x.ai/session_notification
        params:
          sessionId: s1
          update: {sessionUpdate: response_completed, usage: {input_tokens: 53, output_tokens: 19, cache_read_input_tokens: 2005}}
    - signal: 9
  expect: {outcome: {usage: {unknown: {input: 154, output: 56, cache_read: 3008}}}}

- name: hermes, a long wait is left to a host that can wait
  adapter: hermes
  given: {stop_at_limit: true}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - &waiting {stderr: "[WARNING] agent.conversation_loop: Retrying API call in 200.0s (attempt 1/3) error=Error code: 429"}
    - *cancelled
    - *stopped
  expect: {outcome: {status: failed, cause: rate_limit, retry_after_ms: 200000, session_id: s1}}

- name: hermes, otherwise it waits, and its word on a cancel does not hide the cause
  adapter: hermes
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *waiting
    - check: unsettled
    - cancel: timeout
    - *words
    - *stopped
  expect: {outcome: {cause: rate_limit}}

- name: kimi, a retry shows in the session's file
  adapter: kimi
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - signal: 15
    - step: {name: kimi-sessions, output: wd_colony_1}
    - step: {name: kimi-agents, output: main}
    - step: {name: kimi-usage, output: '{"type":"turn.step.retrying","statusCode":429}'}
  expect: {outcome: {cause: rate_limit}}
