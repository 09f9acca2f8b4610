# Scripted from documentation. No real codebuddy was run.

- name: the prompt is a frame, and yolo approves requests
  adapter: codebuddy
  given: {system_prompt: Be brief., params: {yolo: true, model: m, reasoning: low}}
  exchange:
    - sent: {type: user, message: {role: user, content: [{type: text, text: Write hello.txt}]}}
    - stdout: {type: system, subtype: init, session_id: s1}
    - stdout: &ask {type: control_request, request_id: r1,
                    request: {subtype: can_use_tool, tool_name: Bash, input: {command: ls}}}
    - sent: {response: {request_id: r1, response: {behavior: allow, allowed: true, updatedInput: {command: ls}}}}
    - stdout: &done {type: result, subtype: success, result: Done., usage: {input_tokens: 7, output_tokens: 3}}
    - check: stdin_closed
  expect:
    argv: [codebuddy, -p, --output-format, stream-json, --input-format, stream-json, --verbose,
           --permission-mode, bypassPermissions, --model, m, --effort, low, --append-system-prompt=Be brief.,
           --disallowedTools, AskUserQuestion, EnterPlanMode, ExitPlanMode]
    credential: CODEBUDDY_API_KEY
    outcome: {status: completed, text: Done., session_id: s1, usage: {m: {input: 7, output: 3}}}

- name: without yolo a request is denied, and an unknown one gets an error
  adapter: codebuddy
  exchange:
    - sent: Write hello.txt
    - stdout: *ask
    - sent: {response: {request_id: r1, response: {behavior: deny, allowed: false}}}
    - stdout: {type: control_request, request_id: r2, request: {subtype: elicitation}}
    - sent: {response: {subtype: error, request_id: r2}}
    - stdout: *done
  expect: {warnings: [denied permission to use Bash]}

- name: a session of another account is rejected
  adapter: codebuddy
  given: {resume: {session_id: s1}}
  exchange:
    - stdout: {type: result, subtype: error_during_execution, is_error: true, errors: [会话已绑定另外的账号]}
    - exit: 1
  expect: {outcome: {status: failed, resume: rejected}}

- name: its own MCP servers stay
  adapter: codebuddy
  given: {mcp: {docs: {command: srv}}}
  expect: {warnings: [its own MCP servers]}
