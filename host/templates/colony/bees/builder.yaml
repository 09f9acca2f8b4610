# yaml-language-server: $schema=../schemas/bee.json
# Changes the code. @PERMISSIONS@
adapter: @ADAPTER@
prompt_template: builder.md
# With `true` it works on a git branch of its own, and your checkout stays as it is.
worktree: false
params:
  yolo: false
  # model: high
