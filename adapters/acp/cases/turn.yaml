# Scripted from the ACP schema, and from what real agents were seen to send.
- name: exit 0 without a reply to the prompt is a failure
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
    - &prompt {sent: {method: session/prompt}}
    - &done {stdout: {method: session/update, params: {sessionId: s1, update: {sessionUpdate: agent_message_chunk, content: {type: text, text: Done}}}}}
  expect:
    outcome: {status: failed, error: before the end of its turn, session_id: s1}

- name: an error reply gives the agent's words
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {id: 3, error: {code: -32603, message: Internal error, data: quota exceeded}}
  expect:
    outcome: {status: failed, error: "Internal error: quota exceeded", resume: not_rejected}

- name: an output limit is a warning
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *done
    - stdout: {id: 3, result: {stopReason: max_tokens}}
  expect:
    warnings: [output limit]
    outcome: {status: completed, text: Done}

- name: a refusal is a failure
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {id: 3, result: {stopReason: refusal}}
  expect:
    outcome: {status: failed, error: refused}

- name: the answer is the last text before a closing tool call, and a repeated result counts once
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *done
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call_update, toolCallId: c, title: "todo: tick", status: failed, rawOutput: {a: 1}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call_update, toolCallId: c, status: failed}}}
    - stdout: {method: session/update, params: {sessionId: child, update: {sessionUpdate: agent_message_chunk, content: {text: x}}}}
    - &end {stdout: {id: 3, result: {stopReason: end_turn}}}
  expect:
    messages: [{type: text}, {type: tool-use, tool: todo}, {type: tool-result, output: '{"a":1}'}]
    outcome: {status: completed, text: Done}

- name: spellings from outside the spec are read
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {method: session/notification, params: {update: {type: ToolCall, toolCallId: c, name: ls, parameters: {a: 1}}}}
    - stdout: {method: session/update, params: {update: {type: ToolCallUpdate, toolCallId: c, status: completed, output: ok}}}
    - stdout: {method: session/update, params: {update: {agentMessageChunk: {content: {type: text, text: Done}}}}}
    - stdout: {method: session/update, params: {update: {type: TurnEnd, usage: {input_tokens: 9, output_tokens: 1, cache_read_tokens: 4, total_tokens: 10}}}}
    - *end
  expect:
    messages: [{type: tool-use, tool: ls, input: {a: 1}}, {type: tool-result, output: ok}, {type: text}]
    outcome: {status: completed, text: Done, usage: {unknown: {input: 5, output: 1, cache_read: 4}}}

- name: giving up on stderr fails a turn that ended well
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *done
    - *end
    - stderr: "❌ Non-retryable client error (HTTP 400)"
  expect:
    outcome: {status: failed, error: HTTP 400}

- name: a retry that worked, and an echo of the conversation, do not
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - &attempt {stderr: "API call failed (attempt 1/3): BadRequestError"}
    - stderr: "[INFO] the user asks about AuthenticationError"
    - *done
    - *end
  expect:
    outcome: {status: completed}

- name: a logged API error with no answer does
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *attempt
    - *end
  expect:
    outcome: {status: failed, error: BadRequestError}

- name: an answer that is the agent's own error message is a failure
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, content: {text: "API call failed after 3 retries: HTTP 429"}}}}
    - *end
  expect:
    outcome: {status: failed, error: HTTP 429}

- name: gemini's good ending after its last retry is a failure
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *done
    - &retry
      stdout:
        method: session/update
        params: {update: {sessionUpdate: agent_thought_chunk, content: {text: "[Retry 3/4] NO_FINISH_REASON."}}}
    - &again
      stdout:
        method: session/update
        params: {update: {sessionUpdate: agent_message_chunk, content: {text: Done}, _meta: {retry: true, reset: true}}}
    - *end
  expect:
    outcome: {status: failed, error: NO_FINISH_REASON}

- name: gemini's retry that finishes is a success, with the text once
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - *done
    - *retry
    - *again
    - stdout: {method: session/update, params: {update: {sessionUpdate: usage_update, used: 10, size: 100}}}
    - *end
  expect:
    outcome: {status: completed, text: Done}

- name: opencode's tool call is shown once its input is whole
  exchange:
    - *init
    - &opencode {stdout: {id: 1, result: {protocolVersion: 1, agentInfo: {name: OpenCode, version: 1.19.5}}}}
    - *new
    - *opened
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: c, title: bash, status: pending, rawInput: {cwd: /colony}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call_update, toolCallId: c, status: in_progress, rawInput: {command: ls, cwd: /colony}}}}
  expect:
    messages: [{type: tool-use, tool: bash, input: {command: ls}}]

- name: opencode's endless restarts are ended
  exchange:
    - *init
    - *opencode
    - *new
    - *opened
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m0, content: {text: Do}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m1, content: {text: Do}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m2, content: {text: Do}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m3, content: {text: Do}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m4, content: {text: Do}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m5, content: {text: Do}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m6, content: {text: Do}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m7, content: {text: Do}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m8, content: {text: Do}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m9, content: {text: Do}}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: agent_message_chunk, messageId: m10, content: {text: Do}}}}
    - check: settled
    - signal: 15
  expect:
    outcome: {status: failed, error: retrying without end}
