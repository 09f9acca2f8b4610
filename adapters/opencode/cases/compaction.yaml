# The recordings are of opencode 1.19.5, against a mock model that reports a full context.

- name: a compaction after the answer does not replace it
  recording: {stdout: recordings/compaction-after-answer.stdout.jsonl, exit: 0}
  expect:
    messages:
      - {type: text}
      - {type: tool-use}
      - {type: tool-result}
      - {type: text, content: "Done: wrote hello.txt.## Objective\n- Write hello.txtNothing is left to do."}
    outcome: {status: completed, text: "Done: wrote hello.txt."}

- name: a compaction in the middle of the work is no answer
  recording: {stdout: recordings/compaction-mid-work.stdout.jsonl, exit: 0}
  expect: {warnings: [], outcome: {status: completed, text: "Done: wrote hello.txt."}}

- name: an overflow that a compaction cures is a warning, despite exit 1
  recording: {stdout: recordings/compaction-after-overflow.stdout.jsonl, exit: 1}
  expect:
    warnings: ["recovered from an error: prompt is too long"]
    outcome: {status: completed, text: "Done: wrote hello.txt."}

- name: a summary with no prompt after it does not replace the answer
  exchange:
    - stdout: &start {type: step_start, sessionID: ses_1, part: {}}
    - stdout: &answer {type: text, part: {text: The bug is in parse().}}
    - stdout: &stop {type: step_finish, part: {reason: stop, tokens: {input: 7, output: 3}}}
    - stdout: *start
    - stdout: &summary {type: text, part: {text: "## Goal\nFind the bug."}}
    - stdout: *stop
    - check: settled
  expect: {outcome: {status: completed, text: The bug is in parse().}}

- name: the run waits for the model after a compaction in the middle of the work
  exchange:
    - stdout: *start
    - stdout: &tool {type: tool_use, part: {tool: read, callID: c1, state: {status: completed, output: ok}}}
    - stdout: &called {type: step_finish, part: {reason: tool-calls}}
    - stdout: *start
    - stdout: *summary
    - stdout: *stop
    - stdout: &prompt {type: text, part: {text: Go on., synthetic: true, metadata: {compaction_continue: true}}}
    - check: unsettled
  expect: {outcome: {status: failed, error: stopped before it finished, text: ""}}

- name: a summary that ends unfinished work is known by its template
  exchange:
    - stdout: *start
    - stdout: *tool
    - stdout: *called
    - stdout: *start
    - stdout: {type: text, part: {text: "## Objective\n- a\n## Work State\n- b\n## Next Move\n1. c"}}
    - stdout: *stop
  expect: {outcome: {status: failed, text: ""}}

- name: an answer may start as a summary does
  exchange: [{stdout: *start}, {stdout: *summary}, {stdout: *stop}]
  expect: {outcome: {status: completed, text: "## Goal\nFind the bug."}}

- name: the prompt is known by its words where it has no mark
  exchange:
    - stdout: *start
    - stdout: *summary
    - stdout: *stop
    - stdout: {type: text, part: {text: Continue if you have next steps, synthetic: true}}
    - stdout: *start
    - stdout: *answer
    - stdout: *stop
  expect: {outcome: {status: completed, text: The bug is in parse().}}

- name: work after a compaction adds its reply to the answer
  exchange:
    - stdout: *start
    - stdout: *answer
    - stdout: *stop
    - stdout: *start
    - stdout: *summary
    - stdout: *stop
    - stdout: *prompt
    - stdout: *start
    - stdout: *tool
    - stdout: *called
    - stdout: *start
    - stdout: &more {type: text, part: {text: It is fixed.}}
    - stdout: *stop
  expect: {outcome: {status: completed, text: "The bug is in parse().\n\nIt is fixed."}}

- name: an answer that hit the output limit goes on after a compaction
  exchange:
    - stdout: *start
    - stdout: *answer
    - stdout: {type: step_finish, part: {reason: length}}
    - stdout: *start
    - stdout: *summary
    - stdout: *stop
    - stdout: *prompt
    - stdout: *start
    - stdout: *more
    - stdout: *stop
  expect: {outcome: {status: completed, text: "The bug is in parse().\n\nIt is fixed."}}

- name: an empty reply to the prompt leaves the answer standing
  exchange:
    - stdout: *start
    - stdout: *answer
    - stdout: *stop
    - stdout: *start
    - stdout: *summary
    - stdout: *stop
    - stdout: *prompt
    - stdout: *start
    - stdout: {type: step_finish, part: {reason: stop}}
  expect: {outcome: {status: completed, text: The bug is in parse().}}

- name: a compaction that fails keeps the answer
  exchange:
    - stdout: *start
    - stdout: *answer
    - stdout: *stop
    - stdout: &denied {type: error, error: {name: APIError, data: {message: no credit, statusCode: 402}}}
    - exit: 1
  expect: {outcome: {status: failed, error: no credit (HTTP 402), text: The bug is in parse().}}

- name: the error of a compaction replaces the overflow that started it
  exchange:
    - stdout: {type: error, error: {name: ContextOverflowError, data: {message: prompt is too long}}}
    - check: unsettled
    - stdout: *denied
    - exit: 1
  expect: {outcome: {status: failed, error: no credit}}

- name: a crash after the answer keeps it
  exchange: [{stdout: *start}, {stdout: *answer}, {stdout: *stop}, {exit: 1}]
  expect: {outcome: {status: failed, error: failed after its answer, text: The bug is in parse().}}
