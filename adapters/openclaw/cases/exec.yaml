# `agent exec`. The recordings are of OpenClaw 2026.9.6 against a mock model, with stderr shortened.

- name: a turn works in the run's workspace
  given: {agent_version: 2026.9.6, system_prompt: Be brief., params: {model: mock/mock-model, reasoning: high}, timeout: 10m}
  recording: {stdout: recordings/success.stdout.json, exit: 0}
  expect:
    argv: [openclaw, agent, exec, --json, --cwd, /colony, --state-dir, /private, --message-file, "-", --timeout, "600",
           --model, mock/mock-model, --thinking, high]
    stdin: "Be brief.\n\nWrite hello.txt"
    warnings: []
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      session_id: 0123456789abcdef
      usage: {mock-model: {input: 154, output: 56, cache_read: 3008, cache_write: 0}}
      memo: {history: "<task>\nWrite hello.txt\n</task>\n<answer>\nDone: wrote hello.txt.\n</answer>\n"}

- name: an error has the provider's words
  recording: {stdout: recordings/http-400.stdout.json, stderr: recordings/http-400.stderr.txt, exit: 1}
  expect: {outcome: {status: failed, error: tool payload. (400 mock failure 400), cause: none}}

- name: a cut stream is named, though OpenClaw calls it a timeout
  recording: {stdout: recordings/stream-cut.stdout.json, stderr: recordings/stream-cut.stderr.txt, exit: 2}
  expect: {outcome: {status: failed, error: Stream ended without finish_reason, cause: network, text: ""}}

- name: a request that got through on a later try is no failure
  recording: {stdout: recordings/success.stdout.json, stderr: recordings/rate-limit.stderr.txt, exit: 0}
  expect: {warnings: [], outcome: {status: completed, cause: none}}

- name: a failed turn keeps its answer
  exchange:
    - stdout: {ok: false, status: error, final: Done., payloads: [{text: Done.}], error: {message: the write failed}}
    - exit: 1
  expect: {outcome: {status: failed, error: the write failed, text: Done.}}

- name: commentary is no answer
  exchange: [{stdout: {ok: true, final: Done., payloads: [{text: Done.}, {text: Tidying., isCommentary: true}]}}]
  expect: {outcome: {status: completed, text: Done.}}

- name: an answer without a payload counts
  exchange: [{stdout: {ok: true, final: Done., payloads: []}}]
  expect: {outcome: {status: completed, text: Done.}}

- name: a killed run leaves its task for a resume
  exchange: [{signal: 9}]
  expect: {outcome: {status: failed, session_id: 0123456789abcdef, memo: {history: "<task>\nWrite hello.txt\n</task>\n"}}}

- name: raw output leaves its answer for a resume
  given: {raw: true}
  exchange: [{stdout: Done.}]
  expect:
    outcome:
      status: completed
      text: Done.
      memo: &first {history: "<task>\nWrite hello.txt\n</task>\n<answer>\nDone.\n</answer>\n"}

- name: a resume gets the system prompt and the history
  given: {system_prompt: Be brief., prompt: Now test it., resume: {session_id: s1, memo: *first}}
  exchange: [{stdout: {ok: true, final: Tested., payloads: [], sessionId: another}}]
  expect:
    argv: [openclaw, agent, exec, --json, --cwd, /colony, --state-dir, /private, --message-file, "-", --timeout, "0"]
    stdin: |-
      Be brief.

      You are continuing a session. These are its earlier tasks and your answers. Your tool calls are not shown, and what they changed is still in the workspace.

      <task>
      Write hello.txt
      </task>
      <answer>
      Done.
      </answer>

      The new task:

      Now test it.
    warnings: [but not its tool calls]
    outcome:
      session_id: s1
      memo:
        history: "<task>\nWrite hello.txt\n</task>\n<answer>\nDone.\n</answer>\n<task>\nNow test it.\n</task>\n<answer>\nTested.\n</answer>\n"

- name: a session that moves to a Gateway is told its history once
  given: {options: {mode: gateway}, resume: {session_id: s1, memo: *first}}
  exchange: [{stdout: {runId: r1, status: ok, result: {payloads: [{text: Done.}]}}}]
  expect:
    warnings: [its own config gives the agent, but not its tool calls]
    outcome: {status: completed, memo: {history: ""}}
