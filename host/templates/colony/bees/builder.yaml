# yaml-language-server: $schema=../schemas/bee.json
# Changes the code. With `yolo: true` its agent may run any command without asking.
adapter: @ADAPTER@
prompt_template: builder.md
# With `true` it works on a git branch of its own, and your checkout stays as it is.
worktree: false
params:
  yolo: false
  # model: high
