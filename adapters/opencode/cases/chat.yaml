- name: the first round makes a session, and previews the rest
  given: {chat: true}
  expect:
    argv: [opencode, --session, SESSION_ID, --port, "4096", --hostname, 127.0.0.1]
    steps: [serve, create-session, await-server, send-prompt]

- name: the second round opens that session and sends the prompt
  given:
    chat: true
    system_prompt: Be brief.
    params: {model: anthropic/m, reasoning: high, plan: true}
    steps: [{name: serve, output: ""}, {name: create-session, output: '{"id":"ses_1"}'}]
  expect:
    argv: [opencode, --agent, plan, --model, anthropic/m, --session, ses_1, --port, "4096", --hostname, 127.0.0.1]
    env:
      OPENCODE_SERVER_USERNAME: opencode
      OPENCODE_SERVER_PASSWORD: "[secret:PASSWORD]"
      OPENCODE_CONFIG_CONTENT: {instructions: [/run/system.txt]}
    steps: [await-server, send-prompt]
    warnings: []
    outcome: {session_id: ses_1}

- name: a failed step leaves a chat that cannot be resumed
  given:
    chat: true
    prompt: "- fix it"
    params: {reasoning: high, yolo: true}
    steps: [{name: serve, output: ""}, {name: create-session, error: timed out}]
  expect:
    argv: [opencode, --auto, "--prompt=- fix it"]
    steps: []
    warnings: [timed out, "`reasoning` is not applied"]
    outcome: {session_id: ""}

- name: a server that does not start degrades too
  given: {chat: true, steps: [{name: serve, error: exit code 1}]}
  expect: {argv: [opencode, --prompt=Write hello.txt], steps: [], warnings: [exit code 1]}

- name: an id that would change the URL is not used
  given: {chat: true, steps: [{name: create-session, output: '{"id":"../config"}'}]}
  expect: {steps: [], warnings: [has no session id]}

- name: a resume with a line needs no side server
  given: {chat: true, resume: {session_id: ses_1}}
  expect:
    argv: [opencode, --session, ses_1, --port, "4096", --hostname, 127.0.0.1]
    steps: [await-server, send-prompt]
    outcome: {session_id: ses_1}

- name: a resume without a line opens no port, and keeps its last model
  given: {chat: true, prompt: "", params: {model: openai/m}, resume: {session_id: ses_1}}
  expect: {argv: [opencode, --model, openai/m, --session, ses_1], steps: [], warnings: ["`model` is not applied"]}

- name: a chat's own command names the session
  given: {chat: true, command: [opencode, -s, ses_9]}
  expect: {steps: [], outcome: {session_id: ses_9}}
