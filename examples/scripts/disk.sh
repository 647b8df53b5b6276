#!/usr/bin/env bash
# Reports how full the root disk is. With THRESHOLD set, it says nothing below that percentage.
set -euo pipefail

used=$(df -P / | awk 'NR == 2 { print $5 + 0 }')
if ((used >= ${THRESHOLD:-0})); then
  echo "The disk of $(uname -n) is ${used}% full."
fi
