#!/bin/sh
# Each Friday, an agent reads how your other jobs have fared, and mails you a digest.
# Usage: add.sh ADDRESS
matins add "every friday at 16:00" --name weekly-digest --deliver "email:$1" --title "Your jobs, week to {date}" \
  --toolset history --no-silence \
  --prompt "Write a short digest of my jobs' last 7 days. Start with what failed or is still wrong, and why. Give only figures that your tools give you."
