#!/bin/sh
# Stands in for an agent. Its first try has a typo, and a review that says so gets it fixed.
set -eu
if grep -q typo "$PASEKA_PROMPT_FILE"; then word=hello; else word=helo; fi
echo "$word" > greeting.txt
echo "Wrote $word to greeting.txt."
