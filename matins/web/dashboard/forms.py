"""A job's options as the text of form fields, and back."""

import json
from collections.abc import Mapping
from typing import Any

from matins.core.errors import InputError
from matins.core.model.job import ACTIONS, DEFAULTS, NEEDS, Job
from matins.core.model.options import Option, options

MAIN = ("name", "schedule", "timezone", *ACTIONS, "deliver")  # the form places these itself


def texts(job: Job) -> dict[str, str]:
    """An option that has its default is empty."""
    values = job.model_dump(mode="json") | {
        "repeat": job.repeat.times,
        "origin": job.origin and job.origin.label,
    }
    fields = {name: "" if getattr(job, name) == DEFAULTS[name] else _text(values[name]) for name in options()}
    return fields | {"action": next(action for action in reversed(ACTIONS) if fields[action])}


def set_options(job: Job) -> dict[str, str]:
    return {name: text for name, text in texts(job).items() if text and name not in (*MAIN, "action")}


def changes(form: Mapping[str, str], before: Mapping[str, str]) -> dict[str, Any]:
    """What differs from `before`. The fields of an action that was not chosen count as empty."""
    action = form.get("action", before.get("action", "prompt"))
    changed = {}
    for name, option in options().items():
        owner = (
            action
            if (name, action) == ("script", "prompt")
            else name
            if name in ACTIONS
            else NEEDS.get(name, action)
        )
        was = before.get(name, "")
        text = form.get(name, was) if owner == action else ""
        if text.strip() != was.replace("\r\n", "\n").strip():
            changed[name] = _value(option, text.strip()) if text.strip() else None
    return changed


def _text(value: object) -> str:
    if isinstance(value, dict):
        plain = all(each is None or (isinstance(each, str) and each.isprintable()) for each in value.values())
        lines = (name if each is None else f"{name}={each}" for name, each in value.items())
        return "\n".join(lines) if plain else json.dumps(value, ensure_ascii=False, indent=2)
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return (
        "" if value is None else {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value)
    )


def _value(option: Option, text: str) -> object:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if option.shape == "pairs" and text.startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise InputError(
                "It starts with {, but is not JSON. Or write NAME=VALUE lines.", field=option.name
            ) from None
    if option.shape == "pairs":
        return {
            name.strip(): value if equals else None
            for name, equals, value in (line.partition("=") for line in lines)
        }
    return lines if option.shape == "list" else text
