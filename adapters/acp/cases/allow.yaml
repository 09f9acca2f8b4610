# Scripted. The inputs of grok and hermes are those that the real agents sent.
- name: an allowed command is granted once, and no other is
  given: {params: {allow: [npm test]}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {protocolVersion: 1}}}
    - &new {sent: {method: session/new}}
    - &opened {stdout: {id: 2, result: {sessionId: s1}}}
    - &prompt {sent: {method: session/prompt}}
    - stdout:
        id: p1
        method: session/request_permission
        params:
          toolCall: {kind: execute, rawInput: {command: npm test --silent}}
          options: &options [{optionId: always, kind: allow_always}, {optionId: once, kind: allow_once}, {optionId: deny, kind: reject_once}]
    - sent: {id: p1, result: {outcome: {optionId: once}}}
    - stdout:
        id: p2
        method: session/request_permission
        params:
          toolCall: {kind: execute, rawInput: {command: "bash -lc 'npm test'"}}
          options: *options
    - sent: {id: p2, result: {outcome: {optionId: once}}}
    - stdout:
        id: p3
        method: session/request_permission
        params:
          toolCall: {kind: execute, rawInput: {command: npm publish}}
          options: *options
    - sent: {id: p3, result: {outcome: {optionId: deny}}}
    - stdout:
        id: p4
        method: session/request_permission
        params:
          toolCall: {kind: execute, rawInput: {command: npm test && npm publish}}
          options: *options
    - sent: {id: p4, result: {outcome: {optionId: deny}}}
    - stdout:
        id: p5
        method: session/request_permission
        params:
          toolCall: {kind: execute, rawInput: {command: npm test, env: {NODE_OPTIONS: x}}}
          options: *options
    - sent: {id: p5, result: {outcome: {optionId: deny}}}

- name: grok, an allowed command is granted
  adapter: grok
  given: {params: {allow: [npm test]}}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout:
        id: p1
        method: session/request_permission
        params:
          toolCall: {kind: execute, rawInput: {variant: Bash, command: npm test, description: Test, is_background: false}}
          options: *options
    - sent: {id: p1, result: {outcome: {optionId: once}}}

- name: hermes, an allowed command is granted
  adapter: hermes
  given: {params: {allow: [rm -rf build]}}
  exchange:
    - *init
    - *hello
    - *new
    - *opened
    - *prompt
    - stdout:
        id: p1
        method: session/request_permission
        params:
          toolCall: {kind: execute, rawInput: {command: rm -rf build, description: recursive delete}}
          options: *options
    - sent: {id: p1, result: {outcome: {optionId: once}}}
