"""Turns a caller's options into a job that is fit to store, or refuses them."""

import os
from collections.abc import Callable, Mapping
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from matins import context
from matins.backend import Backend
from matins.client.doubts import doubts, strangers
from matins.errors import InputError, NotFoundError, naming
from matins.model.base import did_you_mean, explain, quoted
from matins.model.job import ACTIONS, NEEDS, PINS, Definition, JobSpec
from matins.model.rule import ManualRule, OnceRule, Rule
from matins.model.secrets import unmasked
from matins.model.target import Target
from matins.model.time import format_duration, millis
from matins.schedule.parse import MANUAL, parse_schedule
from matins.schedule.timeline import occurrences, timeline
from matins.schedule.zones import zone_name

_MOST_FOLLOWERS = 100


class Definer:
    """Builds definitions as of one instant, and collects what the caller should be told."""

    def __init__(self, backend: Backend, now: int, find: Callable[[str], str]) -> None:
        """`find` turns a job's name into its id."""
        self._backend, self._now, self._find = backend, now, find
        self.notices: list[str] = []

    def new(self, options: Mapping[str, Any]) -> Definition:
        given = {name: value for name, value in _renamed(options).items() if _kept(name, value)}
        given.setdefault("timezone", self._backend.settings.zone())
        if "after" in given:
            given.setdefault("schedule", MANUAL)
        given.setdefault("origin", callers_origin())
        return self._build(given, changed=set(given), old=None)

    def edited(self, old: Definition, changes: Mapping[str, Any]) -> Definition:
        """None, or empty text, puts an option back to its default."""
        changes = _renamed(changes)
        if changes.pop("unpin", False):
            changes = dict.fromkeys(PINS) | changes
        values = old.model_dump(exclude={"rule"}, exclude_defaults=True)
        changes = unmasked(changes, values)
        if actions := {action for action in ACTIONS if changes.get(action)}:
            # A new action replaces the old one, with its options; only a script and a prompt combine.
            kept = {"script", "prompt"} if actions <= {"script", "prompt"} else actions
            dropped = (
                {*ACTIONS, *NEEDS} - kept - {option for option, action in NEEDS.items() if action in kept}
            )
            values = {name: value for name, value in values.items() if name not in dropped}
        values = {name: value for name, value in (values | changes).items() if _kept(name, value)}
        values.setdefault("timezone", self._backend.settings.zone())
        return self._build(values, changed=set(changes), old=old)

    def _build(self, values: dict[str, Any], changed: set[str], old: Definition | None) -> Definition:
        if "origin" in changed and values.get("origin"):
            with naming("origin"):
                values["origin"] = self._origin(values["origin"])
        try:
            spec = JobSpec.model_validate(values)
        except ValidationError as error:
            field = next((str(each["loc"][0]) for each in error.errors() if each["loc"]), None)
            raise InputError(explain(error, JobSpec), field=field) from None
        fields: dict[str, Any] = dict(spec) | {"schedule": spec.schedule.strip()}
        with naming("timezone"):
            fields["timezone"] = zone_name(spec.timezone)
        with naming("schedule"):
            fields["rule"] = self._rule(spec, fields["timezone"], changed, old)
        router = self._backend.router
        for name in ("deliver", "failure_target"):
            fields[name] = router.split(fields[name] or []) or JobSpec.model_fields[name].default
            if fields[name] and changed & {name, "origin"}:
                with naming(name):
                    routing = router.checked(fields[name], spec.origin)
                self.notices += routing.detours + router.problems(routing)
        if spec.workdir and "workdir" in changed:
            fields["workdir"] = self._located("workdir", spec.workdir, Path())
        for name in changed & {"script", "monitor_script"}:
            if fields[name]:
                fields[name] = self._located(name, fields[name], Path(), Path(fields["workdir"] or ""))
        if "skills" in changed:
            fields["skills"] = [_whole_path(each) if "/" in each else each for each in spec.skills]
        groups = self._backend.settings.concurrency_groups
        if (group := spec.concurrency_group) and "concurrency_group" in changed and group not in groups:
            hint = did_you_mean(group, groups) or " Give its size under [concurrency_groups] in the settings."
            raise InputError(
                f"There is no concurrency group {quoted(group)}.{hint}", field="concurrency_group"
            )
        if spec.after and "after" in changed:
            with naming("after"):
                fields["after"] = self._leader(spec.after)
        if "context_from" in changed:
            with naming("context_from"):
                fields["context_from"] = [
                    each if each == "self" else self._job_id(each) for each in spec.context_from
                ]
        job = Definition.model_construct(**fields)
        self._check_timing(job)
        _check_storable(job)
        if changed & {*ACTIONS, "model", "toolsets", "interpreter", "env", *PINS}:
            self.notices += doubts(job, self._backend)
        if changed & {"script", "monitor_script", "pool"}:
            self.notices += strangers(job, self._backend)
        return job

    def _job_id(self, job: str) -> str:
        try:
            return self._find(job)
        except NotFoundError as error:
            raise InputError(str(error)) from None

    def _leader(self, job: str) -> str:
        id = self._job_id(job)
        if len(self._backend.store.jobs.followers(id)) >= _MOST_FOLLOWERS:
            raise InputError(f"{_MOST_FOLLOWERS} jobs already run after {quoted(job)}, which is the limit.")
        return id

    def _origin(self, given: object) -> object:
        if isinstance(given, str):
            return self._backend.router.origin(given)
        if isinstance(given, Mapping):  # ids stay text, even when a caller's platform gives numbers
            text = {
                name: str(given[name]) for name in Target.model_fields if given.get(name) not in (None, "")
            }
            return {"chat_id": ""} | text | {"platform": text.get("platform", "").casefold()}
        return given

    def _rule(self, spec: JobSpec, zone: str, changed: set[str], old: Definition | None) -> Rule:
        # A new zone moves a time on the clock, but not a span that was counted from the job's creation.
        relative = spec.schedule.lower().split()[:1] in (["in"], ["every"])
        if old and "schedule" not in changed and (zone == old.timezone or relative):
            return old.rule
        rule = parse_schedule(spec.schedule, zone, self._now)
        if isinstance(rule, OnceRule) and rule.at <= self._now:
            raise InputError(f"{quoted(spec.schedule)} is not in the future in {zone}. Give a later time.")
        return rule

    def _check_timing(self, job: Definition) -> None:
        if isinstance(job.rule, OnceRule) and (job.repeat or 1) > 1:
            raise InputError(
                "A one-time job cannot repeat. Drop the repeat count, or use 'every …' or cron.",
                field="repeat",
            )
        if isinstance(job.rule, ManualRule) and job.repeat:
            raise InputError(
                "Only scheduled runs count toward a repeat count, and this job has no schedule. Drop it.",
                field="repeat",
            )
        if job.jitter:
            coming = islice(occurrences(timeline(job.rule, job.timezone), self._now), 30)
            shortest = min((later - earlier for earlier, later in pairwise(coming)), default=None)
            if shortest is not None and millis(job.jitter) > shortest:
                raise InputError(
                    f"A jitter of {format_duration(millis(job.jitter))} would run into the next occurrence. "
                    f"Use {format_duration(shortest)} or less.",
                    field="jitter",
                )

    def _located(self, field: str, typed: str, *bases: Path) -> str:
        """The absolute path of a file here. With a shared store, one that is not here may be on the workers."""
        folder = field == "workdir"
        noun = "workdir" if folder else "script"
        path = Path(os.path.expanduser(typed))  # noqa: PTH111 - pathlib raises for an unknown ~user
        for base in reversed(bases):
            if (os.path.isdir if folder else os.path.isfile)(base / path):
                return os.path.abspath(base / path)  # noqa: PTH100 - a link is followed when the job runs
        problem = f"The {noun} {typed} is not a {'folder' if folder else 'file'} on this machine."
        if self._backend.embedded:
            raise InputError(
                f"{problem} Check the path" + ("." if folder else "; for a command line, use --command."),
                field=field,
            )
        self.notices.append(f"{problem} Runs will fail unless the workers have it.")
        return typed


def _whole_path(typed: str) -> str:
    return os.path.abspath(typed) if os.path.exists(typed) else typed  # noqa: PTH100, PTH110 - never raises


def callers_origin() -> Target | None:
    """The chat that the caller speaks for; inside a run with no origin, the one that the run delivers to."""
    for role in ("ORIGIN", "DELIVER"):
        place = context._place(role)
        if place["platform"]:
            return Target(
                platform=place["platform"].casefold(),
                chat_id=place["chat_id"],
                thread_id=place["thread_id"] or None,
            )
    return None


def _check_storable(job: Definition) -> None:
    """Arguments can be anything, and JSON cannot."""
    try:
        whole = not job.args or Definition.model_validate_json(job.model_dump_json()).args == job.args
    except ValueError:
        whole = False
    if not whole:
        raise InputError(
            "args: they cannot be stored as JSON. Use plain text and finite numbers, not deeply nested.",
            field="args",
        )


def _kept(name: str, value: object) -> bool:
    """An empty value means the default; but a mistyped name is kept, so that it is refused."""
    return value not in (None, "") or name not in JobSpec.model_fields


def _renamed(options: Mapping[str, Any]) -> dict[str, Any]:
    """`tz`, as on the command line, is another name for `timezone`."""
    return {"timezone" if name == "tz" else name: value for name, value in options.items()}
