# yaml-language-server: $schema=../schemas/bee.json
# A script bee: it needs no agent and no account.
adapter: script
command: [echo, "Hello from $PASEKA_BEE, run $AGENT_ID."]
