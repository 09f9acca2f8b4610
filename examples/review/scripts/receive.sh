#!/bin/sh
# Commits the work on the trace's branch, and closes the task. A person merges it.
set -eu
git add greeting.txt
git -c user.name=receiver -c user.email=receiver@colony.invalid commit --quiet --allow-empty --message "Add the greeting"
printf '{"traceId":"%s","type":"VERIFICATION","payload":{"kind":"task.completed"}}' "$PASEKA_TRACE_ID" |
  paseka event emit --stdin --defer >/dev/null
echo "Committed on $(git branch --show-current)."
