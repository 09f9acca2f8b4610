# Scripted. The usage file is shaped as copilot 1.0.102 writes it; `assistant.usage` follows documentation.

- name: usage is read from the file after the exit
  exchange:
    - stdout: &turn {type: assistant.turn_start, data: {}}
    - stdout: &done {type: result, sessionId: s1, exitCode: 0}
    - exit: 0
    - step: &file
        name: usage
        output: '{"modelMetrics":{"m":{"usage":{"inputTokens":3172,"outputTokens":56,"cacheReadTokens":3008,"cacheWriteTokens":10}}}}'
  expect:
    outcome:
      status: completed
      usage: {m: {input: 154, output: 56, cache_read: 3008, cache_write: 10}}
      memo: {usage: '[["m",[154,56,3008,10,0]]]'}

- name: a resume counts this run only
  given: {resume: {session_id: s1, memo: {usage: '[["m",[101,37,1003,10,0]]]'}}}
  exchange: [{stdout: *turn}, {stdout: *done}, {exit: 0}, {step: *file}]
  expect: {outcome: {usage: {m: {input: 53, output: 19, cache_read: 2005, cache_write: 0}}}}

- name: the file replaces the counts of single calls
  exchange:
    - stdout: *turn
    - stdout: &call {type: assistant.usage, data: {model: m, inputTokens: 9, outputTokens: 2}}
    - stdout: *done
    - exit: 0
    - step: *file
  expect: {outcome: {usage: {m: {input: 154, output: 56}}}}

- name: without the file those counts stay
  exchange: [{stdout: *turn}, {stdout: *call}, {stdout: *done}, {exit: 0}, {step: {name: usage, error: not found}}]
  expect: {outcome: {status: completed, usage: {m: {input: 9, output: 2}}}}

- name: a result with another exit code fails, whatever the process says
  exchange: [{stdout: {type: result, sessionId: s1, exitCode: 1}}, {exit: 0}]
  expect: {outcome: {status: failed}}
