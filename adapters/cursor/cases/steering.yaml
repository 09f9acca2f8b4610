# Scripted from users' reports. No real cursor was run.

- name: a supplement waits for a hook of the agent's own, and is not delivered without an echo
  given: &steerable {steerable: true, steps: [{name: own hooks, error: no such file}]}
  exchange:
    - stdout: &init {type: system, subtype: init, session_id: s1}
    - check: ready
    - hook: {stdin: {tool_use_id: c1}, prints: "{}"}
    - say: Use tabs.
    - hook: {stdin: {tool_use_id: c2, parent_tool_call_id: c9}, prints: "{}"}
    - hook: {stdin: {tool_use_id: c3}, prints: Use tabs.}
    - stdout: {type: tool_call, subtype: completed, call_id: c3,
               tool_call: {readToolCall: {result: {success: {}}}}}
    - hook: {stdin: {tool_use_id: c4}, prints: Use tabs.}
    - stdout: &done {type: result, subtype: success, result: Done.}
    - check: not_ready
  expect: {outcome: {status: completed}}

- name: a hooks file of the user's is left as it is
  given: {steerable: true, steps: [{name: own hooks, output: "{}"}]}
  expect: {warnings: [takes no supplements]}

- name: a shell in the background is watched as a tool
  exchange:
    - stdout: *init
    - stdout: {type: tool_call, subtype: completed, call_id: c1,
               tool_call: {shellToolCall: {result: {success: {}, isBackground: true}}}}
    - wait: 1h
    - check: running
    - stdout: *done
  expect: {outcome: {status: completed}}
