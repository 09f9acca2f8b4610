# Scripted from users' reports. No real cursor was run.

- name: the plan is the answer, and not the narration
  given: &plan {params: {plan: true}}
  exchange:
    - stdout: {type: assistant, message: {content: [{type: text, text: I will write a plan.}]}}
    - stdout: {type: tool_call, subtype: started, call_id: c1,
               tool_call: {createPlanToolCall: {args: {plan: "1. Fix parse()."}}}}
    - stdout: &done {type: result, subtype: success, result: I will write a plan.}
  expect: {outcome: {status: completed, text: "1. Fix parse()."}}

- name: a finished edit fails a plan
  given: *plan
  exchange:
    - stdout: {type: tool_call, subtype: started, call_id: c1,
               tool_call: {editToolCall: {args: {path: /colony/docs/../NOTES.md}}}}
    - stdout: &edited {type: tool_call, subtype: completed, call_id: c1,
                       tool_call: {editToolCall: {result: {success: {}}}}}
    - stdout: *done
  expect: {outcome: {status: failed, error: NOTES.md in plan mode, text: I will write a plan.}}

- name: a plan may be saved in cursor's own folder
  given: *plan
  exchange:
    - stdout: {type: tool_call, subtype: started, call_id: c1,
               tool_call: {editToolCall: {args: {path: .cursor/plans/a.md}}}}
    - stdout: *edited
    - stdout: *done
  expect: {outcome: {status: completed}}

- name: a rejected edit does not fail a plan
  given: *plan
  exchange:
    - stdout: {type: tool_call, subtype: completed, call_id: c1,
               tool_call: {editToolCall: {args: {path: a.md}, result: {rejected: {}}}}}
    - stdout: *done
  expect: {outcome: {status: completed}}
