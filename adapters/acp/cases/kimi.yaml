# Scripted exchanges. Those of the real agent are in kimi-recorded.yaml.
- name: kimi, a run with its params
  adapter: kimi
  given: {params: {yolo: true, model: big, reasoning: high}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - stdout: {id: 2, result: {sessionId: s1, configOptions: [{id: thinking, options: [{value: high}]}]}}
    - &setmodel {sent: {method: session/set_model, params: {sessionId: s1, modelId: big}}}
    - stdout: {id: 3, result: {}}
    - sent: {method: session/set_config_option, params: {configId: thinking, value: high}}
    - stdout: {id: 4, result: {}}
    - &prompt {sent: {method: session/prompt}}
    - &ask
      stdout:
        id: p1
        method: session/request_permission
        params:
          toolCall: {toolCallId: c1, title: Write a.txt, kind: edit}
          options: [{optionId: always, kind: allow_always}, {optionId: once, kind: allow_once}, {optionId: deny, kind: reject_once}]
    - sent: {id: p1, result: {outcome: {outcome: selected, optionId: once}}}
    - stdout: {method: session/update, params: {sessionId: s1, update: {sessionUpdate: agent_message_chunk, content: {type: text, text: Done}}}}
    - stdout: {id: 5, result: {stopReason: end_turn}}
  expect:
    argv: [kimi, acp]
    outcome: {status: completed, text: Done, session_id: s1}

- name: kimi, a failed run without yolo
  adapter: kimi
  exchange:
    - *init
    - *hello
    - *new
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
    - *prompt
    - *ask
    - sent: {id: p1, result: {outcome: {outcome: selected, optionId: deny}}}
    - stdout: {id: 3, error: {code: -32603, message: Internal error, data: quota exceeded}}
  expect:
    outcome: {status: failed, error: quota exceeded}

- name: kimi, a resume uses session/resume, advertised or not
  adapter: kimi
  given: {resume: {session_id: s1}}
  exchange:
    - *init
    - *hello
    - sent: {method: session/resume, params: {sessionId: s1}}

- name: kimi, a build that needs the client's terminal is warned about
  adapter: kimi
  exchange:
    - *init
    - stdout: {id: 1, result: {protocolVersion: 1, agentInfo: {name: Kimi, version: 0.38.1}}}
  expect: {warnings: [has no shell]}

- name: kimi, streamed arguments become the input, and this run's usage comes from the session's files
  adapter: kimi
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call, toolCallId: c, title: Bash, content: [{content: {text: '{"comm'}}]}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call_update, toolCallId: c, content: [{content: {text: '{"command":"ls"}'}}]}}}
    - stdout: {method: session/update, params: {update: {sessionUpdate: tool_call_update, toolCallId: c, status: completed, content: [{content: {text: ok}}]}}}
    - stdout: {id: 3, result: {stopReason: end_turn}}
    - exit: 0
    - step: {name: kimi-sessions, output: "wd_colony_1\nwd_colony_2\nwd_other_3"}
    - step: {name: kimi-agents, error: not found}
    - step: {name: kimi-agents, output: "main\nsub"}
    - step:
        name: kimi-usage
        output: |
          {"type":"usage.record","time":1600000000000,"model":"k","usage":{"inputOther":900}}
          {"type":"usage.record","time":1700000000001,"model":"k","usage":{"inputOther":5,"output":2,"inputCacheRead":7}}
          {"type":"step.end","time":1700000000001,"model":"k","usage":{"inputOther":5,"output":2,"inputCacheRead":7}}
    - step:
        name: kimi-usage
        output: '{"type":"usage.record","time":1700000000002,"model":"k","usage":{"inputOther":1,"inputCacheCreation":3}}'
  expect:
    messages: [{type: tool-use, tool: Bash, input: {command: ls}}, {type: tool-result, output: ok}]
    outcome: {status: completed, usage: {k: {input: 6, output: 2, cache_read: 7, cache_write: 3}}}

- name: kimi, a build that has dropped set_model gets the config option
  adapter: kimi
  given: {params: {model: big}}
  exchange:
    - *init
    - *hello
    - *new
    - stdout:
        id: 2
        result:
          sessionId: s1
          configOptions:
            - {id: llm, category: model, currentValue: small, options: [{group: all, options: [{value: small}, {value: big}]}]}
            - {id: effort, category: thought_level, currentValue: low, options: [{value: low}]}
    - *setmodel
    - stdout: {id: 3, error: {code: -32601, message: Method not found}}
    - sent: {method: session/set_config_option, params: {configId: llm, value: big}}
