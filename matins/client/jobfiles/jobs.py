"""The jobs that a file describes, as `add`'s options."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from matins.client.jobfiles.document import Document
from matins.client.jobfiles.places import Place
from matins.client.jobfiles.variables import VERBATIM, expanded, names_in
from matins.core.errors import InputError, about_field
from matins.core.model.base import did_you_mean, quoted
from matins.core.model.ids import is_job_id
from matins.core.model.job import ACTIONS
from matins.core.model.option_rules import NEEDS
from matins.core.model.options import TYPED, options
from matins.core.model.values import DEFAULT_TENANT, joined_schedules
from matins.core.schedule.timing import zone_named_in
from matins.core.textfile import STDIN

_TOP = ("jobs", "defaults", "timezone", "source", "$schema")
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(slots=True)
class JobInFile:
    place: Place
    raw: Any
    defaults: dict[str, Any] = field(default_factory=dict)
    id: str | None = None
    paused: bool | None = None  # None leaves it as it is
    options: dict[str, Any] = field(default_factory=dict)
    templates: dict[str, Any] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)

    def read(self, zone: object) -> None:
        """`zone` is the file's own."""
        if not isinstance(self.raw, dict):
            raise InputError("A job is a table of options, such as name, schedule and command.")
        zone_is_open = not zone_named_in(joined_schedules(self.raw.get("schedule")))
        if isinstance(self.raw.get("schedule"), dict):
            raise InputError(
                "A schedule is text. For another scheduler's file, use `matins import`.", field="schedule"
            )
        with about_field("timezone"):
            self._take("timezone", zone if zone_is_open else None)
        keys: dict[str, str] = {}
        for key, value in self.raw.items():
            name = _option(key)
            with about_field(key):
                if keys.setdefault(name, key) != key:
                    raise InputError(f"{keys[name]} and {key} are the same option. Remove one.")
                self._take(name, _over(self.defaults.get(name), name, value))
        for name, value in self.defaults.items():
            # One for agents must not be held against a job that runs a command.
            if name not in keys and (name not in NEEDS or self.options.keys() & NEEDS[name]):
                with about_field(name):
                    self._take(name, value if name != "timezone" or zone_is_open else None)
        if not (self.id or isinstance(self.options.get("name"), str)):
            raise InputError("A job in a file needs a name, by which the next apply finds it.", field="name")

    @property
    def name(self) -> tuple[str, str]:
        """Folded, and with its tenant: what it is matched by."""
        return str(self.options.get("name", "")).strip().casefold(), str(
            self.options.get("tenant", DEFAULT_TENANT)
        )

    def _take(self, name: str, value: Any) -> None:
        if name not in options() and name not in ("id", "paused"):
            raise InputError(
                f"{quoted(name)} is not an option of a job.{did_you_mean(name, [*options(), 'paused'])}"
            )
        if value in (None, ""):
            return
        if name == "id":
            if not is_job_id(id := str(value)):
                raise InputError("An id is 4 to 64 small letters, digits, - and _. Or leave it out.")
            self.id = id
        elif name == "paused":
            if (paused := _SWITCH.get(str(value).lower())) is None:
                raise InputError("paused should be true or false.")
            self.paused = paused
        else:
            written = _shaped(name, value)
            is_plain = name in VERBATIM or (isinstance(written, str) and "${" not in written)
            self.options[name] = written if is_plain else expanded(written, self.secrets)
            if not is_plain and names_in(written):  # of a table, only the keys that have one
                self.templates[name] = (
                    {key: each for key, each in written.items() if names_in(each)}
                    if isinstance(written, dict)
                    else written
                )


def source_of(document: Document) -> str | None:
    """What marks the jobs that this file made."""
    named = document.values.get("source") if isinstance(document.values, dict) else None
    if named is not None and not (isinstance(named, str) and named.strip()):
        raise InputError(f'{document.where("source")}: source should be a name, such as "ops".')
    return f"file:{named or document.path.resolve()}" if named or document.path != STDIN else None


def jobs_in(document: Document) -> Iterator[JobInFile]:
    values = document.values
    if isinstance(values, list):
        yield from (JobInFile((index,), raw) for index, raw in enumerate(values))
        return
    for key in values if isinstance(values, dict) else ():
        if key not in _TOP and not key.startswith("x-"):
            foreign = " For another scheduler's file, use `matins import`." * (
                key in ("version", "updated_at")
            )
            hint = foreign or did_you_mean(key, _TOP) or " Each job goes under [[jobs]], or in the list jobs."
            raise InputError(f"{document.where(key)}: {quoted(key)} is not known here.{hint}")
    jobs = values.get("jobs") if isinstance(values, dict) else None
    defaults = _defaults(document) if isinstance(values, dict) else {}
    if isinstance(jobs, list):
        yield from (JobInFile(("jobs", index), raw, defaults) for index, raw in enumerate(jobs))
    elif isinstance(jobs, dict) and all(isinstance(raw, dict) for raw in jobs.values()):
        yield from (JobInFile(("jobs", name), {"name": name} | raw, defaults) for name, raw in jobs.items())
    else:  # never taken for no jobs, or a file that was cut short would prune them all
        raise InputError(
            f"{document.where('jobs')}: It has no list of jobs. Start each with [[jobs]], or list them in jobs. "
            "For none, write an empty list."
        )


def _defaults(document: Document) -> dict[str, Any]:
    if not isinstance(given := document.values.get("defaults") or {}, dict):
        raise InputError(
            f"{document.where('defaults')}: defaults should be a table of options, for each job."
        )
    for key in given:
        if (name := _option(key)) not in (*options(), "paused") or name in ("name", *ACTIONS):
            hint = " Give it to each job." if name in (*options(), "id") else did_you_mean(name, options())
            raise InputError(f"{document.where('defaults', key)}: {quoted(key)} cannot be a default.{hint}")
    return {_option(key): value for key, value in given.items()}


def _option(key: str) -> str:
    return {"tz": "timezone"}.get(key, key.replace("-", "_"))


def _over(default: Any, name: str, value: Any) -> Any:
    """A job's variables are added to the default ones. Any other option replaces its default."""
    if name != "env":
        return value
    shared, own = _shaped(name, default), _shaped(name, value)
    return shared | own if isinstance(shared, dict) and isinstance(own, dict) else value


def _shaped(name: str, value: Any) -> Any:
    """These formats cannot all say null, and they read an unquoted number or date as one."""
    if name == "env" and isinstance(value, list):
        pairs = (str(each).partition("=") for each in value)
        return {key: text if equals else None for key, equals, text in pairs}
    if name == "env" and isinstance(value, dict):
        return {key: _as_text(each) for key, each in value.items()}
    if name in (*TYPED, "task_args") and isinstance(value, str):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            raise InputError(
                f"{name} should be a {'table' if name in TYPED else 'list'}, or that as JSON in text."
            ) from None
    return (
        _as_text(value)
        if options()[name].shape == "text" or name in ("after", "concurrency_group")
        else value
    )


def _as_text(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    return json.dumps(value) if isinstance(value, int | float) else value
