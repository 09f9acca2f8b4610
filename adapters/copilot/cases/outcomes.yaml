# Scripted. The errors follow runs of copilot 1.0.102; `agentId` follows the types of its SDK.

- name: the answer is kept if copilot then exits with 1
  exchange:
    - stdout: &turn {type: assistant.turn_start, data: {}}
    - stdout: &answer {type: assistant.message, data: {content: Done.}}
    - stdout: &done {type: result, sessionId: s1, exitCode: 0}
    - exit: 1
  expect: {outcome: {status: failed, error: exit code 1, text: Done.}}

- name: the answer is kept if copilot is killed before its result
  exchange: [{stdout: *turn}, {stdout: *answer}, {signal: 9}]
  expect: {outcome: {status: failed, text: Done.}}

- name: narration is no answer
  exchange:
    - stdout: {type: assistant.message, data: {content: Looking., toolRequests: [{toolCallId: c1, name: view}]}}
    - signal: 9
  expect: {outcome: {status: failed, text: ""}}

- name: neither a sub-agent's message nor an empty one replaces the answer
  exchange:
    - stdout: *answer
    - stdout: {type: assistant.message, agentId: a1, data: {content: Theirs.}}
    - stdout: {type: assistant.message, data: {content: Theirs., parentToolCallId: c1}}
    - stdout: &blank {type: assistant.message, data: {content: ""}}
    - stdout: *done
  expect: {outcome: {status: completed, text: Done.}}

- name: an empty turn fails
  exchange: [{stdout: *turn}, {stdout: *blank}, {stdout: *done}]
  expect: {outcome: {status: failed, error: turn was empty}}

- name: a session's error is the cause, with its kind
  exchange:
    - stdout: *turn
    - stdout: {type: session.error, data: {errorType: quota, message: Upgrade your plan, statusCode: 402}}
    - exit: 1
  expect: {outcome: {status: failed, error: "Upgrade your plan (quota, HTTP 402)"}}

- name: an error without words is named by its kind
  exchange: [{stdout: {type: session.error, data: {errorType: context_limit}}}, {exit: 1}]
  expect: {outcome: {status: failed, error: context limit}}

- name: a missing usage file does not take the place of the rate limit
  exchange:
    - stdout: *turn
    - stdout: {type: model.call_failure, data: {statusCode: 429, errorMessage: slow down}}
    - signal: 15
  expect: {outcome: {error: "slow down (rate limit, HTTP 429)"}}
