"""Finds all that is wrong with a job's form. The client stops at the first fault, so each is mended in turn."""

from collections.abc import Callable, Mapping
from typing import Any

from matins.core.errors import InputError
from matins.core.model.options import options
from matins.web.caller import Caller
from matins.web.dashboard import wording

WHOLE_FORM = ""  # in place of a field's name

_EMPTY = {
    "prompt": "Say what the agent should do.",
    "command": "Give the command to run.",
    "script": "Give the path of the script.",
    "call": "Name the function, as module:function.",
    "task": "Name the task.",
    "message": "Write the reminder.",
    "monitor_url": "Give the address of the page.",
}
# For the fields that a job cannot do without. Nothing is stored, run or fetched.
_STAND_INS = {
    "schedule": {"schedule": "every 1d"},
    "script": {"script": "", "action": "command", "command": "true"},
    "call": {"call": "builtins:print"},
    "monitor_url": {"monitor_url": "https://example.invalid"},
    **{name: {name: "true"} for name in ("prompt", "command", "task", "message")},
}


def empty_action(form: Mapping[str, str]) -> dict[str, str]:
    action = form.get("action", "")
    return {action: _EMPTY[action]} if action in _EMPTY and not form.get(action, "-").strip() else {}


def placed(error: InputError) -> dict[str, str]:
    first_word = str(error).partition(" ")[0]
    field = next((each for each in (error.field, first_word) if each and each in options()), WHOLE_FORM)
    if field == "schedule" and str(error).startswith("schedule: it is missing"):
        return {field: "Say when it should run, or write manual."}
    return {field: wording.about(field, str(error))}


def all_errors(
    caller: Caller,
    job_id: str | None,
    form: Mapping[str, str],
    known: Mapping[str, str],
    changes_in: Callable[[Mapping[str, str]], dict[str, Any]],
    offered: set[str],
) -> dict[str, str]:
    """`known` and the rest, by field. Nothing is tried that a limited token may not give."""
    client, errors, form = caller.client, dict(known), dict(form)
    old = client.lookup.stored(job_id).definition if job_id else None
    tried = offered if caller.token.is_trusted else offered - {"deliver", "call", "args"}
    while True:
        for field in errors:
            form.pop(field, None)
            if field in ("schedule", form.get("action")):
                form |= _STAND_INS.get(field, {})
        try:
            changes = {name: value for name, value in changes_in(form).items() if name in tried}
            builder = client.writer.builder(client.now())
            if old:
                builder.edited(old, changes)
            else:
                builder.new(changes if "prompt" in tried else changes | {"message": "true"})
        except InputError as error:
            # One about no field may be the doing of a stand-in.
            if (found := placed(error)).keys() - {*errors, WHOLE_FORM}:
                errors |= found
                continue
        return errors
