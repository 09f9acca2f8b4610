# What an outcome keeps: the answer, and the cause that the agent named. All ids share this code.
- name: a good ending with no text, no tool call and no tokens is a failure
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
    - &prompt {sent: {method: session/prompt}}
    - stdout: {id: 3, result: {stopReason: end_turn, usage: {inputTokens: 0, outputTokens: 0}}}
  expect:
    outcome: {status: failed, error: turn was empty}

- name: a turn that only calls a tool is a success
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: c, title: ls, status: completed}}}
    - &end {stdout: {id: 3, result: {stopReason: end_turn}}}
  expect:
    outcome: {status: completed, text: ""}

- name: the answer is kept if the agent then crashes, with the text that followed the reply
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - &done {stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, content: {text: Done}}}}}
    - *end
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, content: {text: " at last"}}}}
    - exit: 1
  expect:
    outcome: {status: failed, error: exit code 1, text: Done at last}

- name: the answer is kept if an error follows it
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *done
    - &internal {stdout: {id: 3, error: {code: -32603, message: Internal error, data: {}}}}
  expect:
    outcome: {status: failed, error: Internal error, text: Done}

- name: an error that names no cause gets the words on stderr
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stderr: Your login has expired
    - *internal
  expect:
    outcome: {status: failed, error: "Internal error: Your login has expired", hint: log in}

- name: so does one during start-up
  exchange:
    - *init
    - *hello
    - *new
    - stdout: {id: 2, error: {code: -32603, message: Internal error, data: {}}}
    - stderr: The disk is full
  expect:
    outcome: {status: failed, error: The disk is full}

- name: an agent that dies while it retries is explained by its last notice
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_thought_chunk, content: {text: "[Retry 1/4] HTTP 429"}}}}
    - exit: 1
  expect:
    outcome: {status: failed, error: HTTP 429}

- name: a turn that is cancelled right after a denial names the permission
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - &ask
      stdout:
        id: p1
        method: session/request_permission
        params:
          toolCall: {toolCallId: c1, title: Write a.txt, kind: edit}
          options: [{optionId: once, kind: allow_once}, {optionId: deny, kind: reject_once}]
    - &cancelled {stdout: {id: 3, result: {stopReason: cancelled}}}
  expect:
    outcome: {status: failed, error: Write a.txt, hint: "yolo: true"}

- name: a denial is not blamed once the agent has gone on
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *ask
    - *done
    - *cancelled
  expect:
    outcome: {status: aborted, error: the turn was cancelled}
