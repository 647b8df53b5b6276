"""Actions that need neither a process nor a model: a reminder, and a page to watch."""

import re

from matins.core.model.run import Result
from matins.core.model.secrets import mask_text
from matins.runs import monitor
from matins.runs.attempt import Attempt
from matins.runs.capture import shortened

_FIRST_LOOK = 600  # bytes that are shown of it


def message_action(attempt: Attempt) -> Result:
    attempt.output.write((attempt.job.message or "").encode())
    return Result("ok", silent=False)


def monitor_action(attempt: Attempt) -> Result:
    look, url = monitor.look(attempt), mask_text(attempt.job.monitor_url or "")
    if look.is_unchanged:
        return Result("ok", gated=True, seen=look.to_remember)
    if look.before is None:
        text = f"Now watching {url}\nYou will hear when this changes:\n\n{shortened(look.shown, _FIRST_LOOK)}"
    else:
        changes = re.sub(r"(?m)^@@ line \d+ @@$", "…", look.changes).removeprefix("…\n")
        text = f"Changed: {url}\n\n{shortened(changes, monitor.SHOWN)}"
    attempt.output.write(f"{text}\n".encode())
    return Result("ok", seen=look.now, silent=False)
