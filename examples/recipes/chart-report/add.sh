#!/bin/sh
# Each Monday, the totals of a CSV file with the columns day and amount, and a chart of them.
# Usage: add.sh CSV_FILE TARGET
matins add "every monday at 9" --name chart-report --deliver "$2" --title "Sales up to {date}" \
  --script "$(dirname "$0")/report.py" --script-arg "$(realpath "$1")"
