# `agent --local` and the Gateway, scripted from documentation.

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

- name: an aborted turn keeps its answer
  exchange: [{stdout: {payloads: [{text: Done.}], meta: {aborted: true}}}]
  expect: {outcome: {status: aborted, text: Done.}}

- name: a crash after the answer keeps it
  exchange: [{stdout: {payloads: [{text: Done.}]}}, {exit: 1}]
  expect: {outcome: {status: failed, error: failed after its answer, text: Done.}}

- name: an error after the answer keeps it
  exchange: [{stdout: {payloads: [{text: Done.}, {text: the write failed, isError: true}]}}]
  expect: {outcome: {status: failed, error: the write failed, text: Done.}}

- name: a Gateway's failure after the answer keeps it
  exchange: [{stdout: {runId: r1, status: error, result: {payloads: [{text: Done.}]}}}]
  expect: {outcome: {status: failed, error: the status `error`, text: Done.}}

- name: a document cut short fails
  exchange: [{stdout: "{"}, {stdout: '  "payloads": [{"text": "Done."}]'}]
  expect: {outcome: {status: failed, error: without a result, session_id: 0123456789abcdef}}

- name: raw output is the answer
  given: {raw: true, agent_version: 2026.5.5}
  exchange: [{stdout: Done.}]
  expect:
    argv: [openclaw, agent, --local, --session-id, 0123456789abcdef, --timeout, "0", --message=Write hello.txt]
    structured: false
    outcome: {status: completed, text: Done.}

- name: the mode local keeps the session in OpenClaw
  given: {agent_version: 2026.9.6, options: {mode: local}}
  expect:
    argv: [openclaw, agent, --local, --json, --session-id, 0123456789abcdef, --timeout, "0", --message=Write hello.txt]
    warnings: ["because the option `mode` is `local`"]

- name: an older version is told apart
  given: {agent_version: 2026.9.5}
  expect: {warnings: [because it is older than 2026.9.6]}

- name: a session that OpenClaw keeps is resumed there
  given: {agent_version: 2026.9.6, system_prompt: Be brief., prompt: Go on., resume: {session_id: s1}}
  expect:
    argv: [openclaw, agent, --local, --json, --session-id, s1, --timeout, "0", --message=Go on.]
    warnings: [because the session began there]

- name: a reply can still be delivered
  given: {agent_version: 2026.9.6, extra_args: [--deliver]}
  expect:
    argv: [openclaw, agent, --local, --json, --session-id, 0123456789abcdef, --timeout, "0", --deliver,
           --message=Write hello.txt]
    warnings: [lacks one of the extra arguments]
