adapter: script
command: [sh, $COLONY_ROOT/scripts/receive.sh]
worktree: true
subscribes:
  - {type: VERIFICATION, kind: verification.success}
publishes:
  - {type: VERIFICATION, kind: task.completed}
