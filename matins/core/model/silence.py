"""When a successful run has nothing to say."""

_MARKERS = {"[SILENT]", "SILENT", "NO_REPLY", "NO REPLY", "HEARTBEAT_OK"}


def is_silent(output: str) -> bool:
    lines = output.strip().splitlines()
    if not lines:
        return True
    first, last = lines[0].strip().upper(), lines[-1].strip().upper()
    return first in _MARKERS or last in _MARKERS or first.startswith("[SILENT]")
