- name: allow shuts omp's shell to every other command
  adapter: omp
  given: {params: {allow: [npm test, "git*"]}}
  exchange:
    - stdout:
        {type: tool_execution_end, toolCallId: c1, toolName: bash, isError: true,
         result: {content: [{type: text, text: 'Tool "bash" is blocked by tool policy.'}]}}
  expect:
    files:
      /private/omp-settings.json:
        bash:
          patterns: [{match: npm test, approval: allow}, {match: "npm test *", approval: allow}, {match: "*", approval: deny}]
        tools: {approval: {eval: deny, hub: deny, debug: deny}}
    can_emit_events: false
    warnings: [left out of `allow`, "`bash` was denied"]

- name: a chat with omp asks about other commands
  adapter: omp
  given: {chat: true, params: {allow: [paseka]}}
  expect:
    files:
      /private/omp-settings.json: {bash: {patterns: [{match: paseka}, {match: "paseka *"}, {match: "*", approval: prompt}]}}
    can_emit_events: true
