# The probe's error and the requests follow runs of codex 0.177.3 as root in bubblewrap 0.12.

- name: a key is enough in a private home, and the provider's tools are off
  given: {confined: true, variables: [OPENAI_API_KEY], params: {yolo: true}}
  expect:
    argv: [codex, app-server, --listen, "stdio://", -c,
           'model_providers.paseka={"base_url"="https://api.openai.com/v1","env_key"="OPENAI_API_KEY","name"="paseka","wire_api"="responses"}',
           -c, model_provider="paseka", -c, web_search="disabled", -c, features.apps=false, -c, features.plugins=false,
           -c, check_for_update_on_startup=false, -c, analytics.enabled=false]
    credential: OPENAI_API_KEY
    steps: []
    warnings: []

- name: codex's own key comes first
  given: {confined: true, variables: [OPENAI_API_KEY, CODEX_API_KEY], params: {yolo: true}}
  expect: {credential: CODEX_API_KEY, warnings: []}

- name: outside the sandbox OpenAI's key does not displace the login
  given: {variables: [OPENAI_API_KEY]}
  expect: {credential: CODEX_API_KEY, argv: [codex, app-server, --listen, "stdio://"]}

- name: without a key the login of the private home is used
  given: {confined: true}
  expect:
    argv: &no_provider
      [codex, app-server, --listen, "stdio://", -c, web_search="disabled", -c, features.apps=false,
       -c, features.plugins=false, -c, check_for_update_on_startup=false, -c, analytics.enabled=false]
    steps: [try-sandbox]

- name: a config file keeps its provider
  given: {confined: true, variables: [OPENAI_API_KEY], config_file: /etc/codex/config.toml}
  expect: {argv: *no_provider}

- name: codex keeps its own sandbox where that starts
  given: {confined: true, steps: [{name: try-sandbox, output: ""}]}
  exchange: &sandboxed
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {}}}
    - &initialized {sent: {method: initialized}}
    - sent: {params: {sandbox: workspace-write, approvalPolicy: on-request}}
  expect: {warnings: []}

- name: a probe that fails for another reason changes nothing
  given: {confined: true, steps: [{name: try-sandbox, error: unrecognized subcommand}]}
  exchange: *sandboxed
  expect: {warnings: []}

- name: where its sandbox cannot start, codex must ask, and may only edit the workspace
  given:
    confined: true
    steps: &no_sandbox [{name: try-sandbox, error: "bwrap: setting up uid map: Operation not permitted"}]
  exchange:
    - *init
    - *hello
    - *initialized
    - sent: {params: {sandbox: danger-full-access, approvalPolicy: untrusted}}
    - &opened {stdout: {id: 2, result: {thread: {id: t}, sandbox: {type: readOnly}}}}
    - &name {sent: {method: thread/name/set}}
    - &turn {sent: {method: turn/start}}
    - &began {stdout: {method: turn/started, params: {turn: {id: u}}}}
    - &edit {stdout: {method: item/started, params: {item: {type: fileChange, id: p, changes: [{path: /colony/a, kind: {type: add}}]}}}}
    - &ask {stdout: {id: 0, method: item/fileChange/requestApproval, params: {itemId: p}}}
    - sent: {id: 0, result: {decision: accept}}
    - stdout: {method: item/started, params: {item: {type: fileChange, id: p, changes: [{path: /colony2/a, kind: {type: add}}]}}}
    - *ask
    - &declined {sent: {id: 0, result: {decision: decline}}}
    - stdout: {method: item/started, params: {item: {type: fileChange, id: p, changes: [{path: /colony/.codex/a, kind: {type: add}}]}}}
    - *ask
    - *declined
    - stdout:
        method: item/started
        params: {item: {type: fileChange, id: p, changes: [{path: /colony/a, kind: {type: update, move_path: /colony/../a}}]}}
    - *ask
    - *declined
    - stdout: {id: 0, method: item/commandExecution/requestApproval, params: {command: make}}
    - *declined
  expect: {warnings: [needs `allow` or yolo]}

- name: a plan stays read-only where the sandbox cannot start
  given: {confined: true, params: {plan: true}, steps: *no_sandbox}
  exchange:
    - *init
    - *hello
    - *initialized
    - sent: {params: {sandbox: read-only, approvalPolicy: on-request}}
    - *opened
    - *name
    - *turn
    - *began
    - *edit
    - *ask
    - *declined
  expect: {warnings: [its commands will fail]}
