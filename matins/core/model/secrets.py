"""Masking of secrets in whatever we print or send."""

import re
from collections.abc import Iterable
from typing import Any

MASK = "***"

# Masking a shorter value would garble ordinary text, and hide nothing worth hiding.
_SHORTEST = 6
_SECRET_NAME = re.compile(
    r"(secret|token|password|passwd|passphrase|credentials?|signature|apikey|(?<![a-z])(key|pass|pwd|auth|sig|dsn))"
    r"(?![a-z])(?!.*[_-](file|path|dir|limit|count|name|id|url)$)",
    re.IGNORECASE,
)
_URL = re.compile(r"(?<=://)(?:([^\s/]*)@)?([^\s/?#\"'<>]*)([^\s?#\"'<>]*)([^\s\"'<>]*)")
_LONG_WORD = re.compile(r"[\w:-]{20,}")
_PROSE = re.compile(r"[A-Za-z][a-z]*\d{0,4}|[A-Z]+|\d{0,4}")
_HOOK_TOKEN = re.compile(r"/(?:services/T\w+/B\w+|webhooks/\d+)/([^/]+)")  # Slack's and Discord's
_QUERY_PAIR = re.compile(r"(?<=[?&#])([^=&#?]+)=([^&#]+)")
_INLINE = re.compile(
    r"(?:\bBearer |(?<![\w-])([A-Z][A-Z0-9_]*)=[\"']?)(?![A-Z_]+\b)([^\s\"'$`;&|/~][^\s\"'`;&|]{5,})"
)


def contains_mask(text: str) -> bool:
    """Whether it is what `masked` made of a command or a prompt, or an edit of that."""
    return re.search(r"(?:://\S*|\bBearer |[A-Z]=[\"']?)(?<!\*)\*\*\*(?!\*)", text) is not None


def _is_secret_name(name: object) -> bool:
    return name != "PWD" and _SECRET_NAME.search(str(name)) is not None


def _secret_spans(text: str) -> list[tuple[int, int]]:
    """Each URL's password and what looks like a token in it; and the likes of `PGPASSWORD=…` and `Bearer …`."""
    if "://" not in text and "=" not in text and "Bearer " not in text:
        return []
    spans = []
    for url in _URL.finditer(text) if "://" in text else ():
        if url[1]:
            spans.append((url.start(1) + url[1].find(":") + 1, url.end(1)))
        # With no host, the path is a file's.
        for word in _LONG_WORD.finditer(text, url.start(3 if url[2] else 4), url.end()):
            # Words and small numbers are no token.
            if not all(map(_PROSE.fullmatch, re.split(r"[_:-]", word[0]))):
                spans.append(word.span())
        spans += [hook.span(1) for hook in _HOOK_TOKEN.finditer(text, *url.span(3))]
        pairs = _QUERY_PAIR.finditer(text, *url.span(4))
        spans += [pair.span(2) for pair in pairs if _is_secret_name(pair[1]) or pair[1] == "code"]
    inline = _INLINE.finditer(text)
    return sorted([*spans, *(each.span(2) for each in inline if not each[1] or _is_secret_name(each[1]))])


def mask_text(text: str) -> str:
    shown, position = "", 0
    for start, end in _secret_spans(text):
        shown += text[position:start] + MASK if start >= position else ""
        position = max(position, end)
    return shown + text[position:]


def masked(value: Any, name: object = "") -> Any:
    """A value as it may be shown: without what is named as a secret, or sits in a URL as one."""
    if isinstance(value, dict):
        return {key: masked(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [masked(each, name) for each in value]
    if isinstance(value, str):
        return MASK if value and name and _is_secret_name(name) else mask_text(value)
    return value


def unmasked(new: Any, old: Any, name: object = "") -> Any:
    """`new`, with the real value wherever it hands back what `masked` showed of `old`."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: unmasked(each, old.get(key), key) for key, each in new.items()}
    if isinstance(new, list) and isinstance(old, list):
        unused = list(old)
        shown = masked(unused, name)
        return [_taken(shown, unused, each) for each in new]
    return old if isinstance(old, str) and new == masked(old, name) else new


def _taken(shown: list[Any], real: list[Any], item: Any) -> Any:
    if item not in shown:
        return item
    index = shown.index(item)  # two URLs can look alike once masked, so each is matched once
    del shown[index]
    return real.pop(index)


def secrets_in(value: Any, name: object = "") -> list[str]:
    """What `masked` would hide."""
    if isinstance(value, dict):
        return [secret for key, each in value.items() for secret in secrets_in(each, key)]
    if isinstance(value, list):
        return [secret for each in value for secret in secrets_in(each, name)]
    if isinstance(value, str):
        return [value] if _is_secret_name(name) else [value[start:end] for start, end in _secret_spans(value)]
    return []


class Masker:
    """Hides known secret values wherever they appear."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        # Longest first, so that a secret which contains another is hidden whole.
        self.secrets = sorted({each for each in secrets if len(each) >= _SHORTEST}, key=len, reverse=True)

    def including(self, more: list[str]) -> "Masker":
        return Masker([*self.secrets, *more]) if more else self

    def values(self, text: str) -> str:
        """For a job's output, whose URLs may be the very thing that its reader wants."""
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return text

    def everything(self, text: str) -> str:
        """For errors and logs."""
        return mask_text(self.values(text))
