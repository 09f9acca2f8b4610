adapter: script
command: [sh, $COLONY_ROOT/scripts/guard.sh]
subscribes:
  - {type: MUTATION, kind: code.proposal.isolated}
publishes:
  - {type: VERIFICATION, kind: verification.failed}
  - {type: VERIFICATION, kind: verification.success}
completion_contract:
  required:
    - {type: VERIFICATION, kind_one_of: [verification.failed, verification.success]}
