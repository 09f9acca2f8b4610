# The real kimi 2.1.0 against the mock model. Of its session file, only the records that are read are kept.
- name: kimi, a write has its token counts in the session's file
  adapter: kimi
  recording: &write {stdout: recordings/kimi-write.stdout.jsonl, exit: 0}
  exchange:
    - &folders {step: {name: kimi-sessions, output: wd_colony_1}}
    - &agents {step: {name: kimi-agents, output: main}}
    - step:
        name: kimi-usage
        output: |
          {"type":"usage.record","agentId":"main","model":"__kimi_env_model__","usage":{"inputOther":101,"output":37,"inputCacheRead":1003,"inputCacheCreation":0},"usageScope":"turn","time":1798512300111}
          {"type":"context.append_loop_event","agentId":"main","event":{"type":"step.end","turnId":"0","step":1,"finishReason":"tool_use","usage":{"inputOther":101,"output":37,"inputCacheRead":1003,"inputCacheCreation":0},"providerFinishReason":"tool_calls","rawFinishReason":"tool_calls"},"time":1798512300253}
          {"type":"usage.record","agentId":"main","model":"__kimi_env_model__","usage":{"inputOther":53,"output":19,"inputCacheRead":2005,"inputCacheCreation":0},"usageScope":"turn","time":1798512300286}
          {"type":"context.append_loop_event","agentId":"main","event":{"type":"step.end","turnId":"0","step":2,"finishReason":"end_turn","usage":{"inputOther":53,"output":19,"inputCacheRead":2005,"inputCacheCreation":0},"providerFinishReason":"completed","rawFinishReason":"stop"},"time":1798512300304}
          {"type":"turn.ended","agentId":"main","turnId":0,"reason":"completed","durationMs":369,"time":1798512300306}
  expect:
    warnings: []
    messages: [{type: thinking}, {type: text}, {type: tool-use, tool: Write}, {type: tool-result}, {type: text}]
    outcome:
      status: completed
      text: "Done: wrote hello.txt."
      usage: {__kimi_env_model__: {input: 154, output: 56, cache_read: 3008, cache_write: 0}}

- name: kimi, HTTP 400 shows only in the session's file
  adapter: kimi
  recording: {stdout: recordings/kimi-400.stdout.jsonl, exit: 0}
  exchange:
    - *folders
    - *agents
    - step:
        name: kimi-usage
        output: |
          {"type":"context.append_loop_event","agentId":"main","event":{"type":"step.end","turnId":"0","step":1,"finishReason":"error"},"time":1798512304271}
          {"type":"turn.ended","agentId":"main","turnId":0,"reason":"failed","error":{"code":"provider.api_error","message":"400 mock failure 400","name":"APIStatusError","details":{"statusCode":400,"requestId":null,"traceId":null},"retryable":false},"durationMs":235,"time":1798512304289}
  expect:
    outcome: {status: failed, error: 400 mock failure 400}

- name: kimi, a stream with no finish reason was cut off
  adapter: kimi
  recording: {stdout: recordings/kimi-cut.stdout.jsonl, exit: 0}
  exchange:
    - *folders
    - *agents
    - step:
        name: kimi-usage
        output: |
          {"type":"usage.record","agentId":"main","model":"__kimi_env_model__","usage":{"inputOther":0,"output":0,"inputCacheRead":0,"inputCacheCreation":0},"usageScope":"turn","time":1798512307952}
          {"type":"context.append_loop_event","agentId":"main","event":{"type":"step.end","turnId":"0","step":1,"finishReason":"end_turn","usage":{"inputOther":0,"output":0,"inputCacheRead":0,"inputCacheCreation":0}},"time":1798512307960}
          {"type":"turn.ended","agentId":"main","turnId":0,"reason":"completed","durationMs":70,"time":1798512307962}
  expect:
    outcome: {status: failed, error: stream was cut off, cause: network}

# The session files below are scripted.
- name: kimi, the failure of an earlier run in the same session does not count
  adapter: kimi
  recording: *write
  exchange:
    - *folders
    - *agents
    - step:
        name: kimi-usage
        output: |
          {"type":"turn.ended","reason":"failed","error":{"message":"old"},"time":1600000000000}
  expect:
    outcome: {status: completed}

- name: kimi, the failure of a sub-agent does not count
  adapter: kimi
  recording: *write
  exchange:
    - *folders
    - step: {name: kimi-agents, output: "agent-0\nmain"}
    - step: {name: kimi-usage, output: '{"type":"turn.ended","reason":"completed"}'}
    - step: {name: kimi-usage, output: '{"type":"turn.ended","reason":"failed"}'}
  expect:
    outcome: {status: completed}

- name: kimi, the output limit is a warning
  adapter: kimi
  recording: *write
  exchange:
    - *folders
    - *agents
    - step:
        name: kimi-usage
        output: |
          {"event":{"type":"step.end","finishReason":"max_tokens"}}
          {"type":"turn.ended","reason":"completed"}
  expect:
    warnings: [output limit]
    outcome: {status: completed}
