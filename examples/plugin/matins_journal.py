"""`--deliver journal:NAME` appends each result to NAME.md, in the folder that JOURNAL_DIR names."""

import os
import re
from pathlib import Path

from matins.plugins import PermanentError


class Journal:
    def check(self, chat_id):
        """Optional. Called when a job is made."""
        if not re.fullmatch(r"[\w-]+", chat_id):
            raise ValueError("a journal's name is letters, digits, - and _")

    def send(self, chat_id, content, metadata):
        """May also be `async def`. Returning means delivered; any other exception means try again later."""
        if "JOURNAL_DIR" not in os.environ:
            raise PermanentError("JOURNAL_DIR is not set")
        ran_at = metadata.get("cron", {}).get("ran_at", "a test")
        with Path(os.environ["JOURNAL_DIR"], f"{chat_id}.md").open("a", encoding="utf-8") as journal:
            journal.write(f"## {ran_at}\n\n{content}\n\n")
