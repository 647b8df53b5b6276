"""The client's messages name flags and fields. A person at a form knows only its labels."""

import re

from matins.core.model.options import options
from matins.core.model.secrets import mask_text

_LABELS = {
    "timezone": "Time zone",
    "call": "Function",
    "monitor_url": "Page to watch",
    "select": "Part of the page",
    "deliver": "Deliver to",
    "concurrency_group": "Groups",
    "args": "Arguments",
    "env": "Variables",
    "base_url": "Base URL",
    "json_path": "JSON path",
    "api_key_env": "API key variable",
    "concurrency": "Runs at once",
    "max_jobs": "Most jobs",
    "min_interval": "Shortest interval",
}
_FLAGS = {"tz": "timezone", "toolset": "toolsets", "tag": "tags", "skill": "skills", "arg": "args"}
_PYDANTIC = {
    r"a valid integer\b.*": "a whole number",
    r"a (valid|finite) number\b.*": "a number",
    r"a valid boolean\b.*": "yes or no",
    r"greater than or equal to (\S+)": r"\1 or more",
    r"less than or equal to (\S+)": r"\1 or less",
    r"^(List|Value|Dictionary) should have at most (\d+) items?\b.*": r"give \2 at most",
    r"^String should match pattern.*": "it has characters that are not allowed here",
    r"^String should": "it should",
    r"a valid (list|dictionary|string)\b.*": "written as the note below says",
}
# What is quoted is the user's own text, or a command to type.
_NAMES = re.compile(
    r"""`[^`\n]*`|(?<!\w)'[^'\n]*'|"[^"\n]*"|(?<!\S)--([a-z-]+)|(?<!\S)([a-z]+_[a-z_]+)\b(?![/:=]|\.\w)"""
)


def label(name: str) -> str:
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def with_labels(message: str) -> str:
    def labelled(match: re.Match[str]) -> str:
        name = (match[1] or match[2] or "").replace("-", "_")
        name = _FLAGS.get(name, name)
        return f"“{label(name)}”" if name in options() else match[0]

    return _NAMES.sub(labelled, message)


def about(field: str | None, message: str) -> str:
    """To stand beside the field. Lines about a job's other fields are left out."""
    lines = []
    for line in mask_text(message).splitlines():
        place = re.match(r"([a-z_]+)(?:\.\S+)?: ", line)
        if place and place[1] == field:
            line = _sentence(line[place.end() :])
        elif place and field and place[1] in options():
            continue
        lines.append(with_labels(line))
    return "\n".join(dict.fromkeys(lines)) or with_labels(mask_text(message))


def _sentence(text: str) -> str:
    for pattern, plain in _PYDANTIC.items():
        text = re.sub(pattern, plain, text)
    return text[:1].upper() + text[1:] + "." * (not text.endswith((".", "?")))
