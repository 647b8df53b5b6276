#!/bin/sh
# Each morning, a feed's new items. None is sent twice, and with none there is no message.
# Usage: add.sh FEED_URL STATE_FOLDER TARGET
matins add "daily at 7" --name rss-digest --deliver "$3" --title "News of {date}" --retries 2 \
  --script "$(dirname "$0")/digest.py" --script-arg "$1" --workdir "$2"
