#!/bin/sh
# Looks at a page every 15 minutes, and spends tokens only when it has changed.
# Usage: add.sh URL TARGET
matins add "every 15m" --name page-watch --deliver "$2" \
  --monitor-url "$1" --toolset notes --daily-tokens 200000 \
  --prompt "Say in two sentences what changed. If it is only a date, a counter or an advert, reply [SILENT]."
