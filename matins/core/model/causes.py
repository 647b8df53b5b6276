"""Finds the line of a failure that says why. In a traceback, that is not the first."""

import re

_NAMES_AN_ERROR = re.compile(
    r"(?:Uncaught |Caused by: )?[\w.$]*(?:Error|Exception|Exit|Interrupt)\b(?: \[\w+\])?(?::|$)"
    r"|(?i:fatal|panic|error)\b[^:]{0,20}:"
)


def cause_in(lines: list[str]) -> str:
    """The last line that names an error, else the last of all."""
    return next((line for line in reversed(lines) if _NAMES_AN_ERROR.match(line)), lines[-1]).strip()


def cause_first(error: str) -> str:
    """A run's error says how it ended, and may then quote stderr. This puts the point of that quote in front."""
    lines = error.strip().splitlines()
    if len(lines) <= 2:
        return error
    return "\n".join([f"{lines[0]} {cause_in(lines[1:])[:400]}", "", *lines[1:]])
