- name: allow grants its commands in the workspace, and nothing else
  given: {params: {allow: [npm test]}}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {}}}
    - &initialized {sent: {method: initialized}}
    - &start {sent: {method: thread/start}}
    - &opened {stdout: {id: 2, result: {thread: {id: t}}}}
    - &name {sent: {method: thread/name/set}}
    - sent: {method: turn/start}
    - stdout: {id: 0, method: item/commandExecution/requestApproval, params: {"kind": "command", "cwd": "/colony/web", "command": "/bin/bash -lc 'npm test'"}}
    - sent: {id: 0, result: {decision: accept}}
    - stdout: {id: 0, method: item/commandExecution/requestApproval, params: {"command": "/bin/zsh -c \"npm test -- 'a b'\""}}
    - sent: {id: 0, result: {decision: accept}}
    - stdout: {id: 0, method: item/commandExecution/requestApproval, params: {"command": "/bin/bash -lc 'npm publish'"}}
    - sent: {id: 0, result: {decision: decline}}
    - stdout: {id: 0, method: item/commandExecution/requestApproval, params: {"command": "/bin/bash -lc 'npm test; make'"}}
    - sent: {id: 0, result: {decision: decline}}
    - stdout: {id: 0, method: item/commandExecution/requestApproval, params: {"command": "/bin/bash -lc 'npm test' more"}}
    - sent: {id: 0, result: {decision: decline}}
    - stdout: {id: 0, method: item/commandExecution/requestApproval, params: {"command": "/colony/bash -lc 'npm test'"}}
    - sent: {id: 0, result: {decision: decline}}
    - stdout: {id: 0, method: item/commandExecution/requestApproval, params: {"command": "npm test", "cwd": "/tmp"}}
    - sent: {id: 0, result: {decision: decline}}
    - stdout: {id: 0, method: item/commandExecution/requestApproval, params: {"command": "npm test", "kind": "writeStdin"}}
    - sent: {id: 0, result: {decision: decline}}
  expect: {warnings: [npm publish]}

- name: allow does not reach exec
  given: {raw: true, params: {allow: [npm test]}}
  expect: {warnings: ["`allow` has no effect"]}

- name: a schema that strict mode takes goes with the turn
  given:
    output_schema:
      $schema: https://json-schema.org/draft/2020-12/schema
      type: object
      properties: {ok: {type: boolean}}
      required: [ok]
      additionalProperties: false
  exchange:
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    - sent: '"outputSchema":{"additionalProperties":false,"properties":{"ok":{"type":"boolean"}},"required":["ok"],"type":"object"}'

- name: a schema with an optional property is left to the prompt
  given: {output_schema: {type: object, properties: {ok: {type: boolean}}, required: [], additionalProperties: false}}
  exchange: &no_schema
    - *init
    - *hello
    - *initialized
    - *start
    - *opened
    - *name
    # The keys are sorted, so a schema would stand between these two.
    - sent: '"type":"text"}],"threadId"'

- name: so is one with an open object inside
  given: {output_schema: {type: object, properties: {a: {type: object}}, required: [a], additionalProperties: false}}
  exchange: *no_schema
