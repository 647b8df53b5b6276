#!/bin/sh
# Looks at one part of a page each hour, with no model, and tells you when its text changes.
# Usage: add.sh URL CSS_SELECTOR TARGET
matins add "every 1h" --name price-watch --deliver "$3" --title "Price watch" --jitter 5m --retries 2 \
  --monitor-url "$1" --select "$2"
