#!/bin/sh
# Takes this colony from its list of tasks to a merged commit, in a new repository. It needs no account.
set -eu
example=$(cd "$(dirname "$0")" && pwd)

# Without an installed paseka, it uses the one that this repository builds.
if ! command -v paseka > /dev/null; then
  cd "$example/../.."
  cargo build --package paseka
  PATH=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd):$PATH
fi

colony=$(mktemp -d)
cp -R "$example/.paseka" "$example/scripts" "$example/tasks.md" "$colony"
cd "$colony"
git init --quiet
git add --all
git -c user.name=example -c user.email=example@colony.invalid commit --quiet --message Start

paseka task import tasks.md --trace greeting --autorun
paseka run --until-idle
paseka trace diff greeting
paseka trace merge greeting
git --no-pager log --graph --oneline
echo "The repository is in $colony"
