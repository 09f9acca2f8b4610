# Scripted from documentation. No openclaw was run.

- name: a document of many lines, after noise, from a process that never exits
  given:
    system_prompt: Be brief.
    params: {model: ops, reasoning: high}
    options: {model_override: openai/m}
    config_file: /etc/agent.json
    timeout: 10m
  exchange:
    - stdout: "[plugins] loaded {"
    - stdout: {level: info, message: a log record}
    - stdout: |-
        {
          "payloads": [
            {"text": "Looking."},
            {
              "text": "Done."
            }
          ],
          "meta": {
            "agentMeta": {"sessionId": "s1", "model": "m", "costUsd": 0.5,
              "usage": {"input": 7, "output": 3, "cacheRead": 5, "cacheWrite": 2}}
          }
    - check: unsettled
    - stdout: "}"
    - check: settled
    - signal: 15
  expect:
    argv: [openclaw, agent, --local, --json, --session-id, 0123456789abcdef, --timeout, "600", --agent, ops,
           --model, openai/m, --thinking, high, "--message=Be brief.\n\nWrite hello.txt"]
    env: {OPENCLAW_CONFIG_PATH: /etc/agent.json}
    warnings: [its own config gives the agent]
    messages: [{type: text, content: "Looking.\n\nDone."}]
    outcome:
      status: completed
      text: Done.
      session_id: s1
      usage: {m: {input: 7, output: 3, cache_read: 5, cache_write: 2, cost_usd_ticks: 5000000000}}

- name: a Gateway wraps the result, and a model with a slash is no agent
  given: {prompt: /compact it, params: {model: openai/m}, options: {mode: gateway}, resume: {session_id: s1}}
  exchange: [{stdout: {runId: r1, status: ok, result: {payloads: [{text: Done.}], meta: {stopReason: length}}}}]
  expect:
    argv: [openclaw, agent, --json, --session-id, s1, --timeout, "0", --model, openai/m, "--message=Task:\n/compact it"]
    can_emit_events: false
    warnings: [its own config gives the agent, output limit]
    outcome: {status: completed, text: Done., session_id: s1}

- name: two models are refused
  given: {params: {model: openai/a}, options: {model_override: openai/b}}
  expect: {refused: only one model}

- name: a Gateway's other statuses fail
  exchange: [{stdout: {runId: r1, status: in_flight}}]
  expect: {outcome: {status: failed, error: in_flight}}

- name: an error payload fails despite exit 0
  exchange: [{stdout: {payloads: [{text: No API key found, isError: true}]}}]
  expect: {outcome: {status: failed, error: No API key found, hint: provider's key}}

- name: an error in the metadata fails and keeps the usage
  exchange: [{stdout: {meta: {error: {message: context overflow}, agentMeta: {model: m, usage: {input: 7}}}}}]
  expect: {outcome: {status: failed, error: context overflow, usage: {m: {input: 7}}}}

- name: the CLI's error envelope
  exchange: [{stdout: {ok: false, error: {type: cli_error, message: Unknown agent id}}}, {exit: 1}]
  expect: {outcome: {status: failed, error: Unknown agent id, hint: model_override}}

- name: an aborted turn
  exchange: [{stdout: {payloads: [], meta: {aborted: true}}}]
  expect: {outcome: {status: aborted}}

- name: a document cut short fails
  exchange: [{stdout: "{"}, {stdout: '  "payloads": [{"text": "Done."}]'}]
  expect: {outcome: {status: failed, error: without a result, session_id: 0123456789abcdef}}

- name: raw output is the answer
  given: {raw: true}
  exchange: [{stdout: Done.}]
  expect:
    argv: [openclaw, agent, --local, --session-id, 0123456789abcdef, --timeout, "0", --message=Write hello.txt]
    structured: false
    outcome: {status: completed, text: Done.}
