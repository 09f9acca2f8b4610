# yaml-language-server: $schema=../schemas/bee.json
# Changes the code. @PERMISSIONS@
adapter: @ADAPTER@
prompt_template: builder.md
# With `true` it works on a git branch of its own, and your checkout stays as it is.
worktree: @WORKTREE@
# Its work counts as completed only if these pass. If not, it is sent back, at most twice.
@CHECKS@
repair: 2
params:
  yolo: false
@ALLOW@  # model: high
