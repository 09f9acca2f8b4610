# Scripted from documentation. No dsh was run.

- name: success
  given:
    system_prompt: Be brief.
    params: {model: deepseek/v4/flash, reasoning: high}
    mcp:
      docs: {command: srv, args: [a], env: {TOKEN: x}}
      web: {type: http, url: "https://mcp.example", headers: {Authorization: y}}
  exchange:
    - sent:
        v: 1
        type: execute
        request_id: 0123456789abcdef
        cwd: /colony
        prompt: "Be brief.\n\n---\n\nWrite hello.txt"
        model: {provider: deepseek, id: v4/flash}
        reasoning_effort: high
        mcp_servers:
          - {name: docs, transport: stdio, command: srv, args: [a], env: {TOKEN: "[secret:TOKEN]"}}
          - {name: web, transport: streamable-http, url: "https://mcp.example"}
    - stdout: &ready {v: 1, type: ready, runtime: dsh}
    - stdout: {v: 1, type: session, session_id: s1}
    - stdout: {v: 1, type: thinking, content: Hm.}
    - stdout: {v: 1, type: tool_call, call_id: c1, name: write, arguments: '{"path":"hello.txt"}'}
    - stdout: {v: 1, type: tool_result, call_id: c1, output: ok}
    - stdout: &usage {v: 1, type: usage, provider: deepseek, model: v4/flash, input_tokens: 7, output_tokens: 3, cache_read_tokens: 5}
    - stdout: {v: 1, type: text, request_id: another, content: Not ours.}
    - stdout: {v: 1, type: text, content: Done.}
    - stdout: *usage
    - check: unsettled
    - stdout: &done {v: 1, type: result, status: completed, output: Done.}
    - check: settled
    - check: stdin_closed
  expect:
    argv: [dsh, --profile, multica, --stdio]
    structured: true
    warnings: []
    messages:
      - {type: thinking, content: Hm.}
      - {type: tool-use, tool: write, callId: c1, input: {path: hello.txt}}
      - {type: tool-result, output: ok}
      - {type: text, content: Done.}
    outcome: {status: completed, text: Done., session_id: s1, usage: {deepseek/v4/flash: {input: 14, output: 6, cache_read: 10}}}

- name: malformed arguments are kept as text
  exchange: [{stdout: {v: 1, type: tool_call, call_id: c1, name: write, arguments: '{"path'}}]
  expect: {messages: [{type: tool-use, input: {raw: '{"path'}}], outcome: {status: failed, error: stopped before it finished}}

- name: a failure keeps its usage
  exchange:
    - stdout: *usage
    - stdout: {v: 1, type: result, status: failed, error: {code: AUTH, message: invalid API key}}
  expect: {outcome: {status: failed, error: "AUTH: invalid API key", cause: auth, hint: DEEPSEEK_API_KEY, usage: {deepseek/v4/flash: {input: 7}}}}

- name: a crash after the result fails, and keeps the answer
  exchange: [{stdout: *done}, {exit: 1}]
  expect: {outcome: {status: failed, error: exit code 1, text: Done.}}

- name: an empty turn fails
  exchange: [{stdout: *ready}, {stdout: {v: 1, type: result, status: completed, output: ""}}]
  expect: {outcome: {status: failed, error: turn was empty}}

- name: a protocol error ends the run
  exchange: [{stdout: {v: 1, type: protocol_error, code: BAD_FRAME, message: no cwd}}, {check: settled}, {check: stdin_closed}]
  expect: {outcome: {status: failed, error: "BAD_FRAME: no cwd"}}

- name: another version of the protocol ends the run
  exchange: [{stdout: {v: 2, type: ready}}, {check: settled}]
  expect: {outcome: {status: failed, error: version 2}}

- name: a dsh without the profile
  exchange: [{stderr: unknown profile multica}, {exit: 1}]
  expect: {outcome: {status: failed, error: unknown profile, hint: profile bundle}}

- name: cancel
  exchange:
    - sent: {type: execute}
    - stdout: *ready
    - cancel: timeout
    - sent: {v: 1, type: cancel, request_id: 0123456789abcdef}
    - stdout: {v: 1, type: result, status: cancelled}
    - check: settled
  expect: {outcome: {status: aborted}}

- name: a rejected resume
  given: {resume: {session_id: s1}}
  exchange:
    - sent: {resume_session_id: s1}
    - stdout: {v: 1, type: result, status: failed, resume_rejected: true, error: {message: no such session}}
  expect: {outcome: {status: failed, resume: rejected, session_id: ""}}

- name: a resume that became a new session is reported
  given: {resume: {session_id: s1}}
  exchange: [{stdout: {v: 1, type: session, session_id: s2, resumed: false}}, {stdout: *done}]
  expect: {warnings: [history is lost], outcome: {status: completed, session_id: s2}}

- name: a bare model is refused
  given: {params: {model: flash}}
  expect: {refused: names no provider}

- name: a model with an empty part is refused
  given: {params: {model: a/b/}}
  expect: {refused: has an empty part}

- name: a lone slash is refused
  given: {params: {model: /}}
  expect: {refused: names no provider}

- name: a provider alone leaves the model to dsh
  given: {params: {model: deepseek/}}
  expect: {warnings: [uses its default]}

- name: an SSE server is refused
  given: {mcp: {old: {type: sse, url: "https://mcp.example"}}}
  expect: {refused: over sse}

- name: a bee's own command is read as text
  given: {command: [dsh, hello]}
  exchange: [{check: nothing_sent}, {stdout: Done.}]
  expect: {structured: false, outcome: {status: completed, text: Done.}}

- name: an error's code gives the cause, and its words the delay
  exchange: [{stdout: {v: 1, type: result, status: failed, error: {code: RATE_LIMIT, message: Try again in 30s}}}]
  expect: {outcome: {cause: rate_limit, retry_after_ms: 30000}}

- name: an empty balance is not waited for
  exchange: [{stdout: {v: 1, type: result, status: failed, error: {code: QUOTA, message: Insufficient Balance}}}]
  expect: {outcome: {cause: credit}}

- name: a general code leaves the cause to the words
  exchange: [{stdout: {v: 1, type: result, status: failed, error: {code: SERVER, message: Server Overloaded}}}]
  expect: {outcome: {cause: overloaded}}
