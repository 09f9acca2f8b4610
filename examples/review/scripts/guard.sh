#!/bin/sh
# Reviews the worktree. The verdict is deferred, so it goes out only if this run completes.
set -eu
if grep -qx hello greeting.txt; then kind=success summary="The greeting is right."; else kind=failed summary="There is a typo."; fi
printf '{"traceId":"%s","type":"VERIFICATION","payload":{"kind":"verification.%s","summary":"%s"}}' "$PASEKA_TRACE_ID" "$kind" "$summary" |
  paseka event emit --stdin --defer >/dev/null
echo "$summary"
