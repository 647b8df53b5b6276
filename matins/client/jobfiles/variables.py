"""`${NAME}` references, which keep secrets out of a file."""

import os
import re
from collections.abc import Callable
from typing import Any

from matins.core.errors import InputError

# A shell or a model reads these, and $ means something else to them.
VERBATIM = ("command", "check", "prompt", "agent_command", "message", "description")

_REFERENCE = re.compile(r"\$(\$?)\{([^}]*)(\}?)")


def expanded(value: Any, used: list[str]) -> Any:
    """`used` collects the values that were put in."""

    def replace(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        name, has_default, default = match[2].partition(":-")
        if not (match[3] and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)) or "${" in default:
            raise InputError(
                "A reference is written ${NAME} or ${NAME:-default}. For the text ${ itself, write $${"
            )
        if not (found := os.environ.get(name)):
            if has_default:
                return default
            raise InputError(f"{name} is not set, or is empty. Set it, and apply the file again.")
        used.append(found)
        return found

    return mapped(value, lambda text, name: _REFERENCE.sub(replace, text))


def escaped(text: str) -> str:
    return text.replace("${", "$${")


def names_in(value: Any) -> list[str]:
    found: list[str] = []
    mapped(
        value,
        lambda text, name: found.extend(match[2] for match in _REFERENCE.finditer(text) if not match[1]),
    )
    return found


def mapped(value: Any, change: Callable[[str, str], Any], name: str = "") -> Any:
    """With each text changed. `change` is also given the key that the text is under."""
    if isinstance(value, dict):
        return {key: mapped(each, change, key) for key, each in value.items()}
    if isinstance(value, list):
        return [mapped(each, change, name) for each in value]
    return change(value, name) if isinstance(value, str) else value
