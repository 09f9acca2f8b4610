adapter: script
command: [sh, $COLONY_ROOT/scripts/build.sh]
subscribes:
  - {type: SIGNAL, kind: task.ready}
  - {type: VERIFICATION, kind: verification.failed}
publishes:
  - {type: MUTATION, kind: code.proposal.isolated}
checks: [test -s greeting.txt]
