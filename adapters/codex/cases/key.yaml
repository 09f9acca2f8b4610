# Scripted from the replies of 0.177.3.
- name: with no login, the key goes to OpenAI
  given: &key {variables: [CODEX_API_KEY]}
  exchange:
    - &init {sent: {method: initialize}}
    - &hello {stdout: {id: 1, result: {}}}
    - &initialized {sent: {method: initialized}}
    - &account {sent: {method: account/read}}
    - &nobody {stdout: {id: 2, result: {account: null, requiresOpenaiAuth: true}}}
    - &config {sent: {method: config/read, params: {cwd: /colony}}}
    - &defaults {stdout: {id: 3, result: {config: {model_provider: null, openai_base_url: null}}}}
    - sent:
        method: thread/start
        params:
          modelProvider: paseka
          config: {model_providers.paseka: {base_url: "https://api.openai.com/v1", env_key: CODEX_API_KEY}}
  expect: {warnings: []}

- name: the endpoint in codex's config is kept, in a resume too
  given: {variables: [CODEX_API_KEY], resume: {session_id: t}}
  exchange:
    - *init
    - *hello
    - *initialized
    - *account
    - *nobody
    - *config
    - stdout: {id: 3, result: {config: {model_provider: openai, openai_base_url: "https://llm.example/v1"}}}
    - sent:
        method: thread/resume
        params: {modelProvider: paseka, config: {model_providers.paseka: {base_url: "https://llm.example/v1"}}}
  expect: {warnings: []}

- name: a provider that needs no login is left alone
  given: *key
  exchange:
    - *init
    - *hello
    - *initialized
    - *account
    - stdout: {id: 2, result: {account: null, requiresOpenaiAuth: false}}
    - &unchanged {sent: '"config":{}'}
  expect: {warnings: []}

- name: a login is left alone
  given: *key
  exchange:
    - *init
    - *hello
    - *initialized
    - *account
    - stdout: {id: 2, result: {account: {type: apiKey}, requiresOpenaiAuth: true}}
    - *unchanged
  expect: {warnings: [a login of its own]}

- name: a provider that needs a login is left alone
  given: *key
  exchange:
    [*init, *hello, *initialized, *account, *nobody, *config,
     {stdout: {id: 3, result: {config: {model_provider: proxy}}}}, *unchanged]
  expect: {warnings: [another provider]}

- name: a profile is left alone
  given: *key
  exchange:
    [*init, *hello, *initialized, *account, *nobody, *config,
     {stdout: {id: 3, result: {config: {profile: work}}}}, *unchanged]
  expect: {warnings: [profile]}

- name: a forced login method is respected
  given: *key
  exchange:
    [*init, *hello, *initialized, *account, *nobody, *config,
     {stdout: {id: 3, result: {config: {forced_login_method: chatgpt}}}}, *unchanged]
  expect: {warnings: [no login by key]}

- name: an endpoint that cannot be seen is not replaced
  given: {variables: [CODEX_API_KEY, OPENAI_BASE_URL]}
  exchange: [*init, *hello, *initialized, *account, *nobody, *config, *defaults, *unchanged]
  expect: {warnings: [OPENAI_BASE_URL]}

- name: a config that cannot be read is not replaced
  given: *key
  exchange:
    [*init, *hello, *initialized, *account, *nobody, *config,
     {stdout: {id: 3, error: {code: -32601, message: method not found}}}, *unchanged]
  expect: {warnings: [did not show its config]}

- name: a thread that began with the key needs it again
  given: {resume: {session_id: t}}
  exchange:
    - *init
    - *hello
    - *initialized
    - sent: {method: thread/resume}
    - stdout: {id: 2, error: {code: -32600, message: "This chat uses model provider “paseka”, which is no longer configured. Restore this provider’s configuration to continue."}}
  expect:
    outcome: {status: failed, hint: began with CODEX_API_KEY, resume: not_rejected}
