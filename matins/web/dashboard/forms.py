"""A job's options as the text of form fields, and back."""

import json
import re
from collections.abc import Mapping
from typing import Any

from matins.core.errors import InputError
from matins.core.model.ids import derive
from matins.core.model.job import ACTIONS, BEFORE_A_PROMPT, DEFAULTS, FOLLOWING, Job
from matins.core.model.option_rules import NEEDS
from matins.core.model.options import TYPED, Option, options, typed_argument
from matins.core.model.values import several

# The form places these itself.
MAIN = ("name", "schedule", "timezone", *ACTIONS, "grace", "select", "deliver")
SHARING = ("tags", "tenant", "priority", "concurrency_group")


def texts(job: Job, names: Mapping[str, str]) -> dict[str, str]:
    """An option that has its default is empty. `names` stand for the ids of other jobs."""
    values: dict[str, Any] = job.model_dump(mode="json") | {
        "repeat": job.repeat.times,
        "origin": job.origin and job.origin.label,
    }
    values |= {
        name: [names.get(id, id) for id in several(values[name])] for name in (*FOLLOWING, "context_from")
    }
    values["task_args"] = json.dumps(job.task_args, ensure_ascii=False)
    fields = {name: "" if getattr(job, name) == DEFAULTS[name] else _text(values[name]) for name in options()}
    return fields | {"action": next(action for action in reversed(ACTIONS) if fields[action])}


def set_options(job: Job, names: Mapping[str, str]) -> dict[str, str]:
    return {
        name: text
        for name, text in texts(job, names).items()
        if text and name not in {*MAIN, "action"} - {"grace", "select"}
    }


def fingerprint(values: Mapping[str, str]) -> str:
    """What a form showed when it was opened, for `touched`."""
    return " ".join(f"{name}={derive(_as_sent(text))}" for name, text in values.items() if text)


def touched(form: Mapping[str, str]) -> dict[str, str]:
    """The fields that were changed in the form itself, whatever has happened to the job since it was opened."""
    if "shown" not in form:
        return dict(form)
    shown = dict(pair.partition("=")[::2] for pair in form["shown"].split())
    typed = {
        name: text
        for name, text in form.items()
        if name in (*options(), "action") and derive(_as_sent(text)) != shown.get(name, derive(""))
    }
    if "action" in form and typed.keys() & {*ACTIONS, *NEEDS}:
        typed["action"] = form["action"]
    return typed


def changes(form: Mapping[str, str], before: Mapping[str, str]) -> dict[str, Any]:
    """What differs from `before`. The fields of an action that was not chosen count as empty."""
    action = form.get("action", before.get("action", "prompt"))
    form, changed = {**form, "expect_ping": "yes"}, {}  # that action has no field: choosing it is all
    for name, option in options().items():
        was = before.get(name, "")
        text = form.get(name, was) if action in actions_for(name) else ""
        if _as_sent(text) != _as_sent(was):
            changed[name] = _value(option, text.strip()) if text.strip() else None
    return changed


def actions_for(name: str) -> tuple[str, ...]:
    """Those with which the form shows an option."""
    actions = (name,) if name in ACTIONS else NEEDS.get(name, ACTIONS)
    return (*actions, "prompt") if set(actions) <= set(BEFORE_A_PROMPT) else actions


def _as_sent(text: str) -> str:
    """Without what a browser changes by itself."""
    return re.sub(r"\r\n?", "\n", text).strip()


def _text(value: object) -> str:
    if isinstance(value, dict):
        text = "\n".join(name if each is None else f"{name}={each}" for name, each in value.items())
        reads_back = not text.startswith("{") and _pairs(text) == value
        return text if reads_back else json.dumps(value, ensure_ascii=False, indent=2)
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return (
        "" if value is None else {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value)
    )


def _value(option: Option, text: str) -> object:
    if option.shape == "pairs" and text.startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise InputError(
                "It starts with {, but is not JSON. Or write NAME=VALUE lines.", field=option.name
            ) from None
    if option.shape == "pairs":
        pairs = _pairs(text).items()
        return dict(
            typed_argument(name, value or "")
            if option.name in TYPED and name.endswith(":")
            else (name, value)
            for name, value in pairs
        )
    return _lines(text) if option.shape == "list" else text


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _pairs(text: str) -> dict[str, str | None]:
    parts = (line.partition("=") for line in _lines(text))
    return {name.strip(): value if equals else None for name, equals, value in parts}
