- name: allow shuts the shell to every other command
  given: {params: {allow: [npm test, git status]}}
  expect:
    env:
      OPENCODE_CONFIG_CONTENT: {permission: {"bash*": {"*": deny, "npm test *": allow, "git status *": allow}}}
    can_emit_events: false
    warnings: []

- name: version 2 has another name for the shell
  adapter: opencodev2
  given: {params: {allow: [npm test, paseka event emit]}}
  expect:
    env: {OPENCODE_CONFIG_CONTENT: {permission: {"shell*": {"*": deny, "npm test *": allow}}}}
    can_emit_events: true

- name: a chat asks about other commands
  given: {chat: true, params: {allow: [npm test]}}
  expect: {env: {OPENCODE_CONFIG_CONTENT: {permission: {"bash*": {"*": ask, "npm test *": allow}}}}}

- name: a wildcard is not passed on
  given: {params: {allow: ["git*"]}}
  expect: {warnings: [left out of `allow`], env: {OPENCODE_CONFIG_CONTENT: {permission: {"bash*": {"*": deny}}}}}

- name: a shared service keeps its own rules
  adapter: opencodev2
  given: {params: {allow: [npm test]}, extra_args: [--server, "http://127.0.0.1:1"]}
  expect: {warnings: ["`allow` is not applied", outside this run's environment]}

- name: an early version 2 may ignore the rules
  given: {agent_version: 2.0.10, params: {allow: [npm test]}}
  expect: {warnings: ["`allow` may not be applied"]}

- name: a command that version 2 denies is a warning
  adapter: opencodev2
  exchange:
    - stdout: {type: tool_use, part: {tool: shell, id: c1, state: {status: error, error: "Permission denied: shell"}}}
  expect: {warnings: ["`shell` was denied"]}
