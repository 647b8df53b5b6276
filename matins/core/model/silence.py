"""When a successful run has nothing to say."""

import json
from contextlib import suppress

_MARKERS = {"[SILENT]", "NO_REPLY", "HEARTBEAT_OK"}
_PLAIN_WORDS = {"SILENT", "NO REPLY"}  # a report may use these too, so beside text they need capitals


def is_silent(output: str) -> bool:
    lines = output.strip().splitlines()
    if not lines:
        return True
    ends = [lines[0].strip(), lines[-1].strip()]
    return (
        any(line.upper() in _MARKERS or line in _PLAIN_WORDS for line in ends)
        or all(line.strip().upper() in {"", *_PLAIN_WORDS} for line in lines)
        or ends[0].upper().startswith("[SILENT]")
        or wakes_no_agent(lines[-1])
    )


def why_silent(output: str, action: str) -> str:
    """For a run that was silent. It completes "Nothing was sent, since"."""
    if output.strip():
        gate = wakes_no_agent(output.strip().splitlines()[-1])
        return "its last line has wakeAgent false." if gate else "its output is marked as silent."
    if action in ("call", "inline"):
        return "the function returned nothing. What it prints is only a log: return the text to send."
    return {
        "prompt": "its agent was not needed.",
        "expect_ping": "its ping had no body.",
        "monitor_url": "the page had not changed.",
    }.get(action, "it printed nothing on stdout.")


def wakes_no_agent(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        verdict = json.loads(line) if "wakeAgent" in line else None
        return isinstance(verdict, dict) and verdict.get("wakeAgent") is False
    return False
