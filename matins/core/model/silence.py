"""When a successful run has nothing to say."""

import json
from contextlib import suppress

_MARKERS = {"[SILENT]", "SILENT", "NO_REPLY", "NO REPLY", "HEARTBEAT_OK"}


def is_silent(output: str) -> bool:
    lines = output.strip().splitlines()
    if not lines:
        return True
    first, last = lines[0].strip().upper(), lines[-1].strip().upper()
    return first in _MARKERS or last in _MARKERS or first.startswith("[SILENT]") or wakes_no_agent(lines[-1])


def wakes_no_agent(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        verdict = json.loads(line) if "wakeAgent" in line else None
        return isinstance(verdict, dict) and verdict.get("wakeAgent") is False
    return False
