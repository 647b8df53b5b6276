"""Masking of secrets in whatever we print or send."""

import json
import re
import shlex
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from matins.core.model.secret_patterns import is_secret_name, secret_spans

MASK = "***"

# Masking a shorter value would garble ordinary text, and hide nothing worth hiding.
_SHORTEST = 6


def mask_text(text: str) -> str:
    shown, position = "", 0
    for start, end in secret_spans(text):
        shown += text[position:start] + MASK
        position = end
    return shown + text[position:]


def masked(value: Any, secret: bool = False) -> Any:
    """A value as it may be shown. `secret` says that it lies under a secret's name, at any depth."""
    if isinstance(value, dict):
        return {key: masked(each, secret or is_secret_name(str(key))) for key, each in value.items()}
    if isinstance(value, list):
        return [masked(each, secret) for each in value]
    if secret and _can_be_secret(value):
        return MASK
    return mask_text(value) if isinstance(value, str) else value


def secrets_in(value: Any, secret: bool = False, *, guessing: bool = True) -> list[str]:
    """What `masked` would hide."""
    if isinstance(value, dict | list):
        named = value.items() if isinstance(value, dict) else (("", each) for each in value)
        return [
            found
            for key, each in named
            for found in secrets_in(each, secret or is_secret_name(str(key)), guessing=guessing)
        ]
    spans = secret_spans(value, guessing=guessing) if isinstance(value, str) else []
    whole = [str(value)] if secret and _can_be_secret(value) else []
    return whole + [value[start:end] for start, end in spans]


def _can_be_secret(value: object) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool) and value != ""


def _spellings(secret: str) -> set[str]:
    """As it is, line by line, and as Python, JSON, a shell and a URL write it."""
    raw = secret.encode(errors="replace")
    quoted = (repr(secret), repr(raw)[1:], json.dumps(secret), json.dumps(secret, ensure_ascii=False))
    return {
        secret,
        re.sub(r"\\(.)", r"\1", secret),  # as a shell reads it
        *(line.strip() for line in secret.splitlines()),
        *(each[1:-1] for each in quoted),
        *(secret.replace("'", escape) for escape in (shlex.quote("'")[1:-1], r"'\''", r"\'")),
        *(quote(raw, safe=""), quote(raw), quote_plus(raw), unquote(secret)),
    }


class Masker:
    """Hides known secret values wherever they appear."""

    def __init__(self, secrets: Iterable[str] = (), spelled: Iterable[str] = ()) -> None:
        found = {each for secret in secrets if len(secret) >= _SHORTEST for each in _spellings(secret)}
        # Longest first, so that a secret which contains another is hidden whole.
        self.secrets = sorted(
            {*spelled, *(each for each in found if len(each) >= _SHORTEST)}, key=len, reverse=True
        )

    def including(self, more: list[str]) -> "Masker":
        return Masker(more, self.secrets) if more else self

    def values(self, text: str) -> str:
        """For a job's output, whose URLs may be the very thing that its reader wants."""
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return text

    def everything(self, text: str) -> str:
        """For errors and logs."""
        return mask_text(self.values(text))
