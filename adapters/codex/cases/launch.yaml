- name: an unattended run starts the app-server
  given: {extra_args: [--enable, x]}
  expect:
    argv: [codex, app-server, --listen, "stdio://", --enable, x]
    structured: true
    can_emit_events: false
    warnings: []

- name: a chat takes every param as a flag
  given:
    chat: true
    prompt: -v please
    system_prompt: "Be \"brief\".\n"
    params: {model: gpt, yolo: true, reasoning: high}
    options: {service_tier: priority}
  expect:
    argv: [codex, --no-daemon, --model, gpt, --dangerously-bypass-approvals-and-sandbox, -c, model_reasoning_effort="high",
           -c, service_tier="priority", -c, features.fast_mode=true, -c, 'developer_instructions="Be \"brief\".\n"',
           --, -v please]

- name: plan holds in a chat
  given: {chat: true, prompt: "", params: {plan: true, yolo: true}}
  expect:
    argv: [codex, --no-daemon, --sandbox, read-only, --ask-for-approval, never]
    steps: [help]

- name: a version without the daemon is not given the flag
  given: {chat: true, prompt: "", steps: [{name: help, output: "Usage: codex [OPTIONS]"}]}
  expect:
    argv: [codex, --sandbox, workspace-write]

- name: raw runs exec
  given: {raw: true, resume: {session_id: t}}
  exchange:
    - stdout: Done
  expect:
    argv: [codex, exec, --skip-git-repo-check, --sandbox, workspace-write, resume, t, "-"]
    stdin: Write hello.txt
    warnings: [--raw]
    outcome: {status: completed, text: Done}

- name: a bee's own exec command is read as text
  given: {command: [codex, exec, hello]}
  exchange:
    - stderr: not logged in
    - exit: 1
  expect:
    structured: false
    outcome: {status: failed, error: not logged in}

- name: the config file's folder becomes CODEX_HOME
  given: {config_file: /etc/codex/config.toml}
  expect: {env: {CODEX_HOME: /etc/codex}}

- name: a config file of another name cannot be used
  given: {config_file: /etc/codex/ci.toml}
  expect: {warnings: [is not used]}

- name: a key that the app-server would ignore is pointed out
  given: {variables: [CODEX_API_KEY]}
  expect: {warnings: [base_url]}

- name: base_url defines a provider that reads the key
  given: {variables: [CODEX_API_KEY], options: {base_url: "https://llm.example/v1"}}
  expect:
    argv: [codex, app-server, --listen, "stdio://", -c,
           'model_providers.paseka={"base_url"="https://llm.example/v1","env_key"="CODEX_API_KEY","name"="paseka","wire_api"="responses"}',
           -c, model_provider="paseka"]
    warnings: []

- name: codex's own MCP servers are listed first
  given: {mcp: {}}
  expect: {steps: [list-mcp-servers]}

- name: MCP servers travel on stdin and replace codex's own
  given:
    mcp: &servers
      docs: {command: srv, args: [a], env: {TOKEN: x}}
      old: {type: sse, url: "https://mcp.example/sse"}
      web: {type: http, url: "https://mcp.example"}
    extra_args: [-c, mcp_servers.x.command=y, --config=mcp_servers.z.url=y, -c, a=b]
    steps: [{name: list-mcp-servers, output: '[{"name": "web", "transport": {"type": "stdio"}}]'}]
  exchange:
    - sent: {method: initialize}
    - stdout: {id: 1, result: {}}
    - sent: {method: initialized}
    - sent:
        params:
          config:
            mcp_servers:
              docs: {command: srv, args: [a], env: {TOKEN: "[secret:TOKEN]"}}
              web: {enabled: false}
              web_bee: {url: "https://mcp.example"}
  expect:
    argv: [codex, app-server, --listen, "stdio://", -c, a=b]
    warnings: [no sse transport, web_bee, dropped from extra_args]

- name: a chat gets only the MCP servers that hold no secret
  given: {chat: true, prompt: "", mcp: *servers, steps: [{name: list-mcp-servers, output: "[]"}]}
  expect:
    argv: [codex, --no-daemon, --sandbox, workspace-write, -c, 'mcp_servers={"web"={"http_headers"={},"url"="https://mcp.example"}}']
    warnings: ["`docs` is left out"]

- name: servers that cannot be switched off refuse the launch
  given: {mcp: {}, steps: [{name: list-mcp-servers, error: bad config}]}
  expect: {refused: bad config}
