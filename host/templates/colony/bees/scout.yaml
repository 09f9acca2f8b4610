# yaml-language-server: $schema=../schemas/bee.json
# Reads the code and answers a question about it.
adapter: @ADAPTER@
prompt_template: scout.md
params:
  plan: true
  timeout: 15m
