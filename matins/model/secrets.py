"""Masking of secrets in whatever we print or send."""

import re
from collections.abc import Iterable, Mapping

MASK = "***"

# Masking a shorter value would garble ordinary text, and hide nothing worth hiding.
_SHORTEST = 6
_SECRET_NAME = re.compile(
    r"secret|token|passw|passphrase|credential|signature|apikey|(?<![a-z])(key|pass|auth|sig|dsn)(?![a-z])",
    re.IGNORECASE,
)
_URL = re.compile(r"(?<=://)(?:([^\s/]*)@)?([^\s/?#\"'<>]*)([^\s?#\"'<>]*)([^\s\"'<>]*)")
_LONG_WORD = re.compile(r"[\w:-]{20,}")
_PROSE = re.compile(r"[A-Za-z][a-z]*\d{0,4}|[A-Z]+|\d{0,4}")
_QUERY_PAIR = re.compile(r"(?<=[?&#])([^=&#?]+)=([^&#]+)")


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def _mask_token(match: re.Match[str]) -> str:
    """A long run of characters is a token, unless it is words and small numbers joined by - or _."""
    return match[0] if all(map(_PROSE.fullmatch, re.split(r"[_:-]", match[0]))) else MASK


def _mask_pair(match: re.Match[str]) -> str:
    name, value = match.groups()
    secret = is_secret_name(name) or name == "code"
    return f"{name}={MASK if secret else _LONG_WORD.sub(_mask_token, value)}"


def _mask_url(match: re.Match[str]) -> str:
    login, host, path, query = match.groups()
    user, colon, _ = (login or "").partition(":")
    shown = "" if login is None else f"{user}:{MASK}@" if colon else f"{MASK}@"
    path = _LONG_WORD.sub(_mask_token, path) if host else path  # with no host, it is a file's
    return shown + host + path + _QUERY_PAIR.sub(_mask_pair, query)


def mask_urls(text: str) -> str:
    """Hide each URL's password, and the parts of its path and query that look like tokens."""
    return _URL.sub(_mask_url, text) if "://" in text else text


def mask_named(name: str, value: object) -> object:
    """A variable's or an argument's value, as it may be shown."""
    if value and is_secret_name(name):
        return MASK
    return mask_urls(value) if isinstance(value, str) else value


def secrets_in(variables: Mapping[str, object]) -> list[str]:
    """The values whose names say that they are secret, and the passwords of URLs among the rest."""
    found: list[str] = []
    for name, value in variables.items():
        if isinstance(value, str):
            passwords = [(url[1] or "").partition(":")[2] for url in _URL.finditer(value)]
            found += [value] if is_secret_name(name) else passwords
    return found


class Masker:
    """Hides known secret values wherever they appear."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        # Longest first, so that a secret which contains another is hidden whole.
        self.secrets = sorted({each for each in secrets if len(each) >= _SHORTEST}, key=len, reverse=True)

    def including(self, more: Iterable[str]) -> "Masker":
        return Masker([*self.secrets, *more])

    def values(self, text: str) -> str:
        """For a job's output, whose URLs may be the very thing that its reader wants."""
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return text

    def everything(self, text: str) -> str:
        """For errors and logs."""
        return mask_urls(self.values(text))
