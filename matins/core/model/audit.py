"""The audit trail: who did what, and when."""

import json
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from pydantic import Field, JsonValue

from matins.core.model.base import Model
from matins.core.model.job import BOOKKEEPING, DEFAULTS, Definition
from matins.core.model.secrets import MASK, Masker, mask_text
from matins.core.model.target import Target
from matins.core.model.time import Moment, format_duration, millis

Changes = dict[str, dict[str, JsonValue]]

_OPTIONS = [name for name in DEFAULTS if name not in BOOKKEEPING]
_VALUES_HIDDEN = ("env", "args", "monitor_headers", "task_args", "task_options", "script_args")
_URL = re.compile(r"(://)(?:[^/@\s]*@)?([^/?#\s]+)\S*")
_LONGEST, _MOST = 200, 20  # characters of a text, and items of a list


class AuditRecord(Model):
    id: str
    at: Moment
    actor: str = Field(description="A user, a token, a job, a person in a chat, or matins itself.")
    via: str = Field(description="The way in, such as cli, python, api, dashboard, mcp, run or chat.")
    action: str
    job_id: str | None = None
    job_name: str | None = None
    tenant: str | None = None
    subject: str | None = Field(
        None, description="The run, question, entry, incident, token, group or tenant."
    )
    changes: Changes = Field(
        {}, description="Each option that changed, with `from` and `to`. Secrets are masked."
    )

    @property
    def summary(self) -> str:
        def spelled(value: JsonValue) -> str:
            return "default" if value is None else value if isinstance(value, str) else json.dumps(value)

        return "; ".join(
            f"{name}: " + f"{spelled(each['from'])} → " * (self.action == "edit") + spelled(each["to"])
            for name, each in self.changes.items()
            if name != "paused" or self.action not in ("pause", "resume")
        )


def changes_between(old: Mapping[str, Any], new: Mapping[str, Any]) -> Changes:
    """For values that hold no secret."""
    return {
        name: {"from": old.get(name), "to": new.get(name)}
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    }


def job_changes(old: Definition | None, new: Definition) -> Changes:
    before, after = vars(old) if old else DEFAULTS, vars(new)
    return {
        name: {"from": _shown(old, name) if old else None, "to": _shown(new, name)}
        for name in _OPTIONS
        if before[name] != after[name]
    }


def _shown(job: Definition, name: str) -> Any:
    value = job.templates.get(name, getattr(job, name))
    if name in _VALUES_HIDDEN:
        value = getattr(job, name)
        return _short(dict.fromkeys(value, MASK) if isinstance(value, dict) else [MASK] * len(value))
    return _short(_bare(value.masked().label if isinstance(value, Target) else value, job))


def _bare(value: Any, job: Definition) -> Any:
    """This outlives the job, so more is hidden: its variables' values, and all of a URL but the host."""
    if isinstance(value, list):
        return [_bare(each, job) for each in value]
    if not isinstance(value, str):
        return value
    shown = Masker(filter(None, job.env.values())).everything(value) if job.env else mask_text(value)
    return _URL.sub(r"\1\2/…", shown) if "://" in shown else shown


def _short(value: Any) -> Any:
    if isinstance(value, dict):
        return {_short(name): each for name, each in list(value.items())[:_MOST]}
    if isinstance(value, list):
        return list(map(_short, value[:_MOST]))
    if isinstance(value, timedelta):
        return format_duration(millis(value))
    return value[:_LONGEST] + "…" if isinstance(value, str) and len(value) > _LONGEST else value
