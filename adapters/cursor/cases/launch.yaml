# From documentation. No real cursor was run.

- name: the joined prompt goes to stdin
  given: {system_prompt: Be brief., params: {yolo: true, model: composer-2.5}, extra_args: [--approve-mcps]}
  expect:
    argv: [agent, -p, --workspace, /colony, --output-format, stream-json, --trust, --force,
           --model, composer-2.5, --approve-mcps]
    stdin: "Be brief.\nWrite hello.txt"
    credential: CURSOR_API_KEY
    structured: true
    can_emit_events: true

- name: plan wins over yolo
  given: {params: {yolo: true, plan: true}}
  expect:
    argv: [agent, -p, --workspace, /colony, --output-format, stream-json, --plan]
    can_emit_events: false

- name: trust alone
  given: {options: {trust: true}}
  expect: {argv: [agent, -p, --workspace, /colony, --output-format, stream-json, --trust]}

- name: a resume sends only the task
  given: {system_prompt: Be brief., resume: {session_id: abc}}
  expect:
    argv: [agent, -p, --workspace, /colony, --output-format, stream-json, --resume, abc]
    stdin: Write hello.txt

- name: raw output
  given: {raw: true}
  expect:
    argv: [agent, -p, --workspace, /colony, --output-format, text]
    structured: false
    warnings: [no usage]

- name: a cli-config.json selects its folder
  given: {config_file: /srv/cursor/cli-config.json}
  expect: {env: {CURSOR_CONFIG_DIR: /srv/cursor}}

- name: a config file of another name cannot be used
  given: {config_file: /srv/other.json}
  expect: {warnings: [is not used]}

- name: a chat is created first
  given: {chat: true}
  expect: {steps: [create-chat]}

- name: the chat opens on the id that was printed
  given:
    chat: true
    params: {yolo: true}
    steps: [{name: create-chat, output: "Créé: 0A1B2C3D-1111-4222-8333-444455556666\n"}]
  expect:
    argv: [agent, --workspace, /colony, --force, --resume, 0A1B2C3D-1111-4222-8333-444455556666, --, Write hello.txt]
    steps: []
    outcome: {session_id: 0A1B2C3D-1111-4222-8333-444455556666}

- name: a failed create-chat only warns
  given: {chat: true, steps: [{name: create-chat, error: timed out}]}
  expect:
    argv: [agent, --workspace, /colony, --, Write hello.txt]
    steps: []
    warnings: [timed out]

- name: a create-chat that prints no id only warns
  given: {chat: true, steps: [{name: create-chat, output: Please log in}]}
  expect: {warnings: [printed no chat id], outcome: {session_id: ""}}

- name: a resumed chat creates none
  given: {chat: true, prompt: "", resume: {session_id: abc}}
  expect:
    argv: [agent, --workspace, /colony, --resume, abc]
    steps: []

- name: a custom chat command names its session
  given: {chat: true, command: [agent, --resume=abc]}
  expect: {steps: [], outcome: {session_id: abc}}

- name: a confined run with yolo turns cursor's own sandbox off
  given: {confined: true, params: {yolo: true}}
  expect:
    argv: [agent, -p, --workspace, /colony, --output-format, stream-json, --trust, --force, --sandbox, disabled]
    credential: CURSOR_API_KEY

- name: a confined run without yolo leaves cursor's own sandbox alone
  given: {confined: true}
  expect: {argv: [agent, -p, --workspace, /colony, --output-format, stream-json]}
