"""The markers of silence, as models really write them: in bold, half bracketed, translated, or as JSON."""

import json
import re
from contextlib import suppress

from matins.core.model.silence import is_silent

_BRACKETED = r"[\[【] ?(?:(?i:silent|no_reply|heartbeat_ok)|NO REPLY|静默|靜默|沉默) ?[\]】]"
_NAMED = r"(?:NO\\?_REPLY|HEARTBEAT\\?_OK)"
_PLAIN = r"(?:SILENT|NO REPLY)"
_WRAP = r"[*_~`\"'“”‘’]{0,3}"  # noqa: RUF001


def _wrapped(marker: str) -> str:
    return rf"{_WRAP}(?:{marker})[.!。]?{_WRAP}[.!。]?"


_LAST = _wrapped(rf"{_BRACKETED}|{_NAMED}|\[SILENT")
_ALONE = re.compile(rf"\s*{_LAST}\s*")
# "NO_REPLY is the sender" and "host3: NO_REPLY" use the word, and are no markers.
_IN_FRONT = re.compile(
    rf"^\s*(?:{_wrapped(_BRACKETED)}[:,]?|{_wrapped(_NAMED)}[:,]?(?! (?:is|was|means|and|or) )"
    rf"|{_PLAIN}[.:]) +(?:[-—] +)?"
)
_BEHIND = re.compile(
    rf"(?:(?<=\s){_wrapped(_BRACKETED)}|(?<=[^:=]\s){_LAST}|(?<=[.!?。])(?:{_LAST}| {_PLAIN}\.?))$"
)
_ANY = re.compile(rf"{_BRACKETED}|silent|no\\?[ _]reply|heartbeat\\?_ok", re.IGNORECASE)
_FENCE = re.compile(r"^ *```\w*$", re.MULTILINE)
_ONLY_WRAPPING = re.compile(r"[\s*_~`\"'“”‘’()\[\]【】<>#.,:;!。\\-]*")  # noqa: RUF001


def means_silence(answer: str) -> bool:
    return is_silent(answer) or _only_markers(_json_value(_FENCE.sub("", answer)))


def without_markers(answer: str) -> str:
    """Those that begin or end a line. Inside a sentence or a block of code, one is text."""
    kept, in_code = [], False
    for line in answer.split("\n"):
        in_code ^= line.lstrip().startswith("```")
        if in_code or not _ANY.search(line):
            kept.append(line)
        elif not _ALONE.fullmatch(line):
            kept.append(_BEHIND.sub("", _IN_FRONT.sub("", line.rstrip())).rstrip())
    return "\n".join(kept).strip("\n") if kept != answer.split("\n") else answer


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
