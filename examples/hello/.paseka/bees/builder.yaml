# An agent bee. `paseka bee plan builder` shows its command line even if the agent is not installed.
adapter: claude
prompt_template: builder.md
params:
  model: high
  yolo: false
