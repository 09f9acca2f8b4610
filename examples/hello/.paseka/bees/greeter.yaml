# A script bee: it needs no agent and no account.
adapter: script
prompt_template: greeting.md
command: [cat, $PASEKA_PROMPT_FILE]
