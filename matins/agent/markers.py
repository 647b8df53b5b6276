"""The markers of silence, as models really write them: in bold, half bracketed, translated, or as JSON."""

import json
import re
from contextlib import suppress

from matins.core.model.silence import is_silent

_BRACKETED = r"[\[【] ?(?i:silent|no[ _]reply|heartbeat_ok|静默|靜默|沉默) ?[\]】]"
_SURE = rf"(?:{_BRACKETED}|\[SILENT\b|NO\\?_REPLY|HEARTBEAT\\?_OK)"  # no report would use these as words
_WRAP = r"[*_~`\"'“”‘’]{0,3}"  # noqa: RUF001
_WRAPPED = rf"{_WRAP}{_SURE}[.!。]?{_WRAP}[.!。]?"
_PLAIN = r"(?:SILENT|NO REPLY)"

_ANY = re.compile(rf"{_BRACKETED}|silent|no\\?[ _]reply|heartbeat\\?_ok", re.IGNORECASE)
_FENCE = re.compile(r"^ *```\w*$", re.MULTILINE)
_ONLY_WRAPPING = re.compile(r"[\s*_~`\"'“”‘’()\[\]【】<>#.,:;!。\\-]*")  # noqa: RUF001
_ALONE = re.compile(rf"\s*{_WRAPPED}\s*")
_IN_FRONT = re.compile(rf"^\s*(?:{_WRAPPED}[:,]?|{_PLAIN}[.:]) +(?:[-—] +)?")
_BEHIND = re.compile(rf"(?:(?<=\s){_WRAPPED}|(?<=[.!?。])(?:{_WRAPPED}| {_PLAIN}\.?))$")


def means_silence(answer: str) -> bool:
    lines = answer.strip().splitlines() or [""]
    return (
        is_silent(answer)
        or any(_ALONE.fullmatch(line) for line in (lines[0], lines[-1]))
        or _only_markers(_json_value(_FENCE.sub("", answer)))
    )


def without_markers(answer: str) -> str:
    """Those that begin or end a line. Inside a sentence or a block of code, one is text."""
    kept, in_code = [], False
    for line in answer.split("\n"):
        in_code ^= line.lstrip().startswith("```")
        if in_code or not _ANY.search(line):
            kept.append(line)
        elif not _ALONE.fullmatch(line):
            kept.append(_BEHIND.sub("", _IN_FRONT.sub("", line.rstrip())).rstrip())
    return "\n".join(kept)


def _only_markers(text: str) -> bool:
    rest, found = _ANY.subn("", text)
    return found > 0 and _ONLY_WRAPPING.fullmatch(rest) is not None


def _json_value(text: str) -> str:
    """What an object such as {"action": "NO_REPLY"} holds. Any other text is returned itself."""
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(text), dict):
            values = [str(value) for value in found.values() if value not in ("", None)]
            # {"host3": "no reply"} is a report.
            return " ".join(values) if all(map(_ALONE.fullmatch, values)) else text
    return text
