#!/bin/sh
# Each weekday at 8, a brief of a git repository's last day. With no commits, no model is called.
# Usage: add.sh REPOSITORY TARGET
matins add "0 8 * * 1-5" --name morning-brief --deliver "$2" \
  --script "$(dirname "$0")/commits.sh" --env "REPOSITORY=$(cd "$1" && pwd)" \
  --skill brief --context-from self --toolset none \
  --prompt "Write the morning brief for these commits."
