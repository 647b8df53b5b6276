"""Turns a caller's options into a job that is fit to store, or refuses them."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from matins.client.action_checks import action_warnings
from matins.client.approval_checks import check_approvals
from matins.client.option_checks import check_options, check_task
from matins.client.preflight import other_host_warnings, preflight_warnings
from matins.client.timing import (
    check_ahead,
    check_repeat_and_jitter,
    rule_for,
    stale_too_soon,
    with_clock_changes,
)
from matins.client.unmasking import has_stars, unmasked
from matins.core import run_context
from matins.core.errors import ForbiddenError, InputError, NotFoundError, about_field
from matins.core.model.base import construct_unchecked, did_you_mean, explain, quoted
from matins.core.model.job import (
    ACTIONS,
    BEFORE_A_PROMPT,
    DEFAULTS,
    FOLLOWING,
    PINS,
    TARGET_OPTIONS,
    Definition,
    JobSpec,
)
from matins.core.model.option_rules import NEEDS, check_action, spelled
from matins.core.model.rule import OnceRule
from matins.core.model.target import Target
from matins.core.model.time import DAY, humanize, millis
from matins.core.model.values import DEFAULT_TENANT, joined_schedules, several
from matins.core.schedule.parse import MANUAL, fires_within
from matins.core.schedule.timeline import timeline
from matins.core.schedule.timing import zone_named_in
from matins.core.schedule.zones import zone_name
from matins.core.settings import Settings
from matins.delivery.links import is_loopback, web_address
from matins.delivery.routing import LOCAL, Router
from matins.store import Store

_ANY_JSON = ("args", "task_args", "task_options")
_LARGEST_ENV = 2_000_000  # bytes; beyond that, Linux starts no process


class JobBuilder:
    """Builds definitions as of one instant, and collects what the caller should be told."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        router: Router,
        now: int,
        find: Callable[[str, str | None], str],
        folder: Path = Path(),
        *,
        lenient: bool = False,
    ) -> None:
        """`find` turns the name of a tenant's job into its id, and relative paths count from `folder`.

        If `lenient`, a job is not refused for a time that has passed, or for a target or file that is not here.
        """
        self._folder, self._lenient = folder, lenient
        self.lacking: list[str] = []  # the notices about what would make its runs or its results fail
        self._store, self._settings, self._router = store, settings, router
        self._now, self._find = now, find
        self.notices: list[str] = []
        self._limits_of = cache(store.rules.of_tenant)

    def afresh(self) -> "JobBuilder":
        """For the next of many jobs: it has no notices yet, and does not read again what this one has read."""
        builder = copy(self)
        builder.notices, builder.lacking = [], []
        return builder

    def new(self, options: Mapping[str, Any], origin: Target | None = None) -> Definition:
        """`origin` serves if the options name none."""
        given = {name: value for name, value in _renamed(options).items() if _kept(name, value)}
        if any(map(given.get, FOLLOWING)):
            given.setdefault("schedule", MANUAL)
        given.setdefault("origin", origin)
        return self._build(self._unmasked(given, None), changed=set(given), old=None)

    def edited(self, old: Definition, changes: Mapping[str, Any]) -> Definition:
        """None, or empty text, puts an option back to its default."""
        changes = _renamed(changes)
        if changes.pop("unpin", False):
            changes = dict.fromkeys(PINS) | changes
        changes = _with_variables(self._unmasked(changes, old), old)
        if changes.get("prompt", old.prompt) != old.prompt:
            changes.setdefault("prompt_by", None)
        values = {name: getattr(old, name) for name in DEFAULTS}
        if actions := {action for action in ACTIONS if changes.get(action)}:
            # A new action replaces the old one; only a prompt goes with others.
            with_prompt = {"prompt", *BEFORE_A_PROMPT}
            kept = with_prompt if actions <= with_prompt and changes.get("prompt", old.prompt) else actions
            values |= dict.fromkeys(set(ACTIONS) - kept)
            if kept == {"monitor_url"} and old.action != "monitor_url":  # which could be taken for an option
                self.notices.append(f"It now only watches the page. Its {old.action} was removed.")
        values = {name: value for name, value in (values | changes).items() if _kept(name, value)}
        lost_prompt = old.prompt and not values.get("prompt")
        has_other_action = any(values.get(name) for name in ACTIONS if name != "monitor_url")
        if lost_prompt and old.monitor_url and has_other_action and "monitor_url" not in changes:
            values.pop("monitor_url", None)
            self.notices.append("Its monitor_url was removed, since it no longer has a prompt.")
        for name, needed in NEEDS.items():
            if not any(map(values.get, needed)) and name not in changes and values.pop(name, None):
                self.notices.append(f"Its {name} was removed, since it no longer has {spelled(needed)}.")
        if any(map(values.get, FOLLOWING)):
            values.setdefault("schedule", MANUAL)
        return self._build(values, changed=set(changes), old=old)

    def _build(self, values: dict[str, Any], changed: set[str], old: Definition | None) -> Definition:
        if "origin" in changed and values.get("origin"):
            with about_field("origin"):
                values["origin"] = self._origin(values["origin"])
        if "timezone" not in changed & set(values):
            named = zone_named_in(joined_schedules(values.get("schedule"))) if "schedule" in changed else None
            values["timezone"] = named or values.get("timezone") or self._settings.zone()
        if "interpreter" in changed and re.match(r"[^/~].*/", typed := str(values.get("interpreter", ""))):
            values["interpreter"] = os.path.abspath(self._folder / typed)  # noqa: PTH100 - its link must stay one
        if own := self._store.tenant:
            if values.get("tenant", own) != own:
                raise ForbiddenError(
                    f"tenant: your jobs are the tenant {own}'s. Leave it out.", field="tenant"
                )
            values["tenant"] = own
        if values.get("tenant") == DEFAULT_TENANT:
            del values["tenant"]
        if old and values.get("tenant") != old.tenant:  # what it follows and reads must be of the new one
            changed |= {"tenant", *FOLLOWING, "context_from"}
        spec = _checked(values, changed, old)

        fields: dict[str, Any] = vars(spec) | {"schedule": spec.schedule.strip()}
        with about_field("timezone"):
            fields["timezone"] = zone_name(spec.timezone)
        rule = rule_for(spec, fields["timezone"], self._now, old, retyped="schedule" in changed)
        fields["rule"] = with_clock_changes(rule, spec.clock_changes)
        fields["templates"] = _kept_templates(old, spec, changed) if old else {}
        fields |= self._targets(spec, changed) | self._paths(spec, changed) | self._references(spec, changed)
        if old and "repeat" not in changed and _one_time_repeat(old) and fields["rule"] != old.rule:
            fields["repeat"] = None
            self.notices.append("Its repeat count of 1 belonged to its one time, and was removed.")
        job = construct_unchecked(Definition, fields)
        if not self._lenient and (old is None or job.rule != old.rule):
            check_ahead(job, self._now)
        if old is None or job.rule != old.rule or changed & {"repeat", "jitter", "timezone"}:
            check_repeat_and_jitter(job, self._now)
        if old is None or (job.rule, job.timezone, job.tenant) != (old.rule, old.timezone, old.tenant):
            self._check_interval(job)
        if job.stale_after and changed & {"stale_after", "schedule"} and not job.leaders:
            self.notices += stale_too_soon(job, self._now)
        if changed & {*_ANY_JSON}:
            _check_storable(job)
        if job.task and changed & {"task", "celery", "concurrency_group", "task_options", "timeout"}:
            lacking, notices = check_task(job, self._settings)
            self._lack(*lacking)
            self.notices += notices
        if changed & {"deliver", "schedule"} and job.deliver != [LOCAL]:
            routing = self._router.route(job.deliver, job.origin)
            self.notices += self._router.warnings(
                routing, lambda: timeline(job.rule, job.timezone).count(self._now, self._now + DAY)
            )
        if changed & {"approve", "toolsets", "agent_command", *ACTIONS}:
            self.notices += check_approvals(job, self._settings)
        if changed & {"approve", "toolsets", "ask_target", "deliver"}:
            self.notices += self._link_warnings(job)
        check_options(job, changed)
        if "env" in changed:
            _check_env_size(job)
        if changed & {*ACTIONS, *PINS, "toolsets", "interpreter", "env", "env_file", "skills", "workdir"}:
            self._lack(*preflight_warnings(job, self._settings))
            self.notices += [] if self._lenient else action_warnings(job, self._folder)
        if changed & {"script", "monitor_script", "pool"} and not self._lenient:
            self.notices += other_host_warnings(job, self._store)
        return job

    def _check_interval(self, job: Definition) -> None:
        least = self._limits_of(job.tenant).min_interval
        if least and fires_within(millis(least), job.rule, job.timezone, self._now):
            raise InputError(
                f"The tenant {job.tenant or DEFAULT_TENANT}'s jobs may fire every {humanize(millis(least))} at most. "
                "Give a schedule with longer gaps.",
                field="schedule",
            )

    def _link_warnings(self, job: Definition) -> list[str]:
        if not (job.approve or job.ask_target or "ask" in (job.toolsets or [])):
            return []
        targets = self._router.route(job.ask_target or job.deliver, job.origin).targets
        address = web_address(self._settings.web, self._store.fleet)
        if all(map(self._router.takes_replies, targets)) or not is_loopback(address):
            return []
        advice = "To answer from a phone, set url under [web], or listen under the platform."
        return [f"Links in its questions point at {address}, which opens only on this machine. {advice}"]

    def _unmasked(self, given: dict[str, Any], old: Definition | None) -> dict[str, Any]:
        return given | {
            name: self._with_secrets(name, value, getattr(old, name, None))
            for name, value in given.items()
            if name in DEFAULTS and has_stars(value)
        }

    def _with_secrets(self, name: str, value: Any, was: Any) -> Any:
        if name in TARGET_OPTIONS:
            typed = [value] if isinstance(value, str) else value
            if isinstance(typed, list | tuple) and all(isinstance(each, str) for each in typed):
                value = self._router.split(typed)
        elif name == "origin":
            value = value.model_dump() if isinstance(value, Target) else value
            if was and value == was.masked().model_dump():
                return was
            was = was and (str(was) if isinstance(value, str) else was.model_dump())
        with about_field(name):
            return unmasked(value, was)

    def _lack(self, *what: str) -> None:
        self.lacking += what
        self.notices += what

    def _targets(self, spec: JobSpec, changed: set[str]) -> dict[str, Any]:
        router, fields = self._router, {}
        for name in TARGET_OPTIONS:
            given = getattr(spec, name)
            is_plain = given in (None, [LOCAL])  # as most are, and then there is nothing to split
            typed = fields[name] = (given if is_plain else router.split(given)) or copy(DEFAULTS[name])
            if typed and changed & {name, "origin"}:
                with about_field(name):
                    routing = (router.route if self._lenient else router.checked)(typed, spec.origin)
                self.notices += routing.detours
                self._lack(*router.problems(routing))
        return fields

    def _paths(self, spec: JobSpec, changed: set[str]) -> dict[str, Any]:
        fields: dict[str, Any] = {"workdir": spec.workdir}
        if spec.workdir and "workdir" in changed:
            fields["workdir"] = self._located("workdir", spec.workdir, self._folder)
        for name in changed & {"script", "monitor_script", "env_file", "output_schema"}:
            if typed := getattr(spec, name):
                fields[name] = self._located(
                    name, typed, self._folder, self._folder / (fields["workdir"] or "")
                )
        if "skills" in changed:
            fields["skills"] = [
                _whole_path(each, self._folder) if "/" in each else each for each in spec.skills
            ]
        return fields

    def _references(self, spec: JobSpec, changed: set[str]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for group in spec.groups if "concurrency_group" in changed else ():
            self._check_group(group)
        job_id = partial(self._job_id, tenant=spec.tenant)
        for name in changed & FOLLOWING.keys():
            with about_field(name):
                ids = list(dict.fromkeys(map(job_id, several(getattr(spec, name)))))
            fields[name] = next(iter(ids), None) if name == "after" and len(ids) < 2 else ids
        if "context_from" in changed:
            with about_field("context_from"):
                fields["context_from"] = [
                    each if each == "self" else job_id(each) for each in spec.context_from
                ]
        return fields

    def _check_group(self, group: str) -> None:
        """It may be in the settings here, in those of the roles, or set in the store."""
        if group in (own := self._settings.concurrency_groups):
            return
        limits = self._store.limits.read()
        if group not in (
            known := {*own, *(limits.groups if limits else ()), *self._store.rules.all("group")}
        ):
            hint = (
                did_you_mean(group, known)
                or f" Make it: `matins group set {shlex.quote(group)} --concurrency N`"
            )
            raise InputError(
                f"There is no concurrency group {quoted(group)}.{hint}", field="concurrency_group"
            )

    def _job_id(self, job: str, tenant: str | None) -> str:
        try:
            return self._find(job, tenant)
        except NotFoundError as error:
            raise InputError(str(error)) from None

    def _origin(self, given: object) -> object:
        if isinstance(given, str):
            return self._router.origin(given)
        if isinstance(given, Mapping):  # ids stay text, even when a caller's platform gives numbers
            text = {
                name: str(given[name]) for name in Target.model_fields if given.get(name) not in (None, "")
            }
            return {"chat_id": ""} | text | {"platform": text.get("platform", "").casefold()}
        return given

    def _located(self, field: str, typed: str, *bases: Path) -> str:
        """The absolute path of a file here. With a shared store, one that is not here may be on the workers."""
        folder = field == "workdir"
        noun = "script" if field.endswith("script") else field
        path = Path(os.path.expanduser(typed))  # noqa: PTH111 - pathlib raises for an unknown ~user
        for base in reversed(bases):
            if (os.path.isdir if folder else os.path.isfile)(base / path):
                return os.path.abspath(base / path)  # noqa: PTH100 - a link is followed when the job runs
        problem = f"The {noun} {typed} is not a {'folder' if folder else 'file'} on this machine."
        if self._store.embedded and not self._lenient:
            raise InputError(
                f"{problem} Check the path"
                + ("; for a command line, use --command." if noun == "script" else "."),
                field=field,
            )
        self._lack(f"{problem} Runs will fail unless the workers have it.")
        return typed


def _checked(values: dict[str, Any], changed: set[str], old: Definition | None) -> JobSpec:
    """The rules for input apply only to what was given now, so a stricter one never locks a stored job."""
    unchanged = {
        name: value for name, value in values.items() if old and name not in changed and name != "timezone"
    }
    given = {name: value for name, value in values.items() if name not in unchanged}
    try:
        spec = JobSpec.model_validate(given | ({"schedule": ""} if "schedule" in unchanged else {}))
    except ValidationError as error:
        field = next((str(each["loc"][0]) for each in error.errors() if each["loc"]), None)
        raise InputError(explain(error, JobSpec), field=field) from None
    spec = spec.model_copy(update=unchanged) if unchanged else spec
    if old is None or spec.expect_ping or changed & {*ACTIONS, *NEEDS, "interpreter", "ok_exit"}:
        check_action(spec)
    return spec


def _with_variables(changes: dict[str, Any], old: Definition) -> dict[str, Any]:
    """`set_env` and `unset_env` change some variables, and leave the rest."""
    added, removed = changes.pop("set_env", None) or {}, changes.pop("unset_env", None) or []
    removed = [removed] if isinstance(removed, str) else removed
    if not (added or removed):
        return changes
    if "env" in changes or not (isinstance(added, Mapping) and isinstance(removed, list | tuple)):
        raise InputError(
            "Give either env, or set_env with a table and unset_env with a list of names.", field="env"
        )
    for name in removed:
        if not isinstance(name, str) or name not in old.env:
            raise InputError(
                f"The job has no variable {quoted(name)}.{did_you_mean(str(name), old.env)}",
                field="unset_env",
            )
    with about_field("set_env"):
        added = unmasked(dict(added), old.env) if has_stars(added) else added
    return changes | {
        "env": {name: value for name, value in old.env.items() if name not in removed} | dict(added)
    }


def _kept_templates(old: Definition, new: JobSpec, changed: set[str]) -> dict[str, Any]:
    """A value that came from a ${VARIABLE} is exported as that until it is changed."""
    kept: dict[str, Any] = {}
    for name, template in old.templates.items():
        was, now = getattr(old, name, None), getattr(new, name, None)
        if isinstance(template, dict) and isinstance(was, dict) and isinstance(now, dict):
            kept[name] = {
                key: each for key, each in template.items() if key in now and now[key] == was.get(key)
            }
        elif name not in changed or was == now:
            kept[name] = template
    return {name: template for name, template in kept.items() if template}


def _whole_path(typed: str, folder: Path) -> str:
    return os.path.abspath(folder / typed) if os.path.exists(folder / typed) else typed  # noqa: PTH100, PTH110 - never raises


def callers_origin() -> Target | None:
    """The chat that the caller speaks for; inside a run with no origin, the one that the run delivers to."""
    for role in ("ORIGIN", "DELIVER"):
        place = run_context.chat(role)
        if place["platform"]:
            return Target(
                platform=place["platform"].casefold(),
                chat_id=place["chat_id"],
                thread_id=place["thread_id"] or None,
            )
    return None


def _check_storable(job: Definition) -> None:
    """Arguments can be anything, and JSON cannot."""
    given = {name for name in _ANY_JSON if getattr(job, name)}
    if not given or _survives_json(job, given):
        return
    name = next(name for name in _ANY_JSON if name in given and not _survives_json(job, {name}))
    raise InputError(
        f"{name}: they cannot be stored as JSON. Use plain text and finite numbers, not deeply nested.",
        field=name,
    )


def _survives_json(job: Definition, names: set[str]) -> bool:
    with suppress(ValueError):
        read = Definition.model_validate_json(
            job.model_dump_json(include={*names, "schedule", "timezone", "rule"})
        )
        return all(getattr(read, name) == getattr(job, name) for name in names)
    return False


def _one_time_repeat(job: Definition) -> bool:
    return job.repeat == 1 and isinstance(job.rule, OnceRule)


def _check_env_size(job: Definition) -> None:
    size = sum(
        len(f"{name}={value}".encode()) + 9 for name, value in job.env.items()
    )  # with its end and pointer
    if size > _LARGEST_ENV:
        raise InputError(
            f"env: its {size:,} bytes are more than the {_LARGEST_ENV:,} that a process can be started with. "
            "Put large values in a file.",
            field="env",
        )


def _kept(name: str, value: object) -> bool:
    """An empty value means the default; but a mistyped name is kept, so that it is refused."""
    return value not in (None, "") or name not in DEFAULTS


def _renamed(options: Mapping[str, Any]) -> dict[str, Any]:
    """`tz`, as on the command line, is another name for `timezone`."""
    if options.get("tz") and options.get("timezone") and options["tz"] != options["timezone"]:
        raise InputError("tz and timezone are the same option. Give only one.", field="timezone")
    if "tz" in options and "timezone" in options:
        options = {**options, "tz": (zone := options["tz"] or options["timezone"]), "timezone": zone}
    return {"timezone" if name == "tz" else name: value for name, value in options.items()}
