#!/bin/sh
# A nightly backup that is retried, and a check of each archive that speaks only if something is wrong.
# Usage: add.sh FOLDER ARCHIVE_FOLDER TARGET
here=$(dirname "$0")
matins add "30 2 * * *" --name backup --failure-target "$3" --retries 2 \
  --script "$here/backup.py" --env "SOURCE=$(cd "$1" && pwd)" --env "ARCHIVES=$(cd "$2" && pwd)"
matins add --after backup --name backup-check --deliver "$3" --script "$here/check.py"
