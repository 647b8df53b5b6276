"""Writes jobs as TOML that `apply` reads."""

import json
import re
from collections import Counter
from collections.abc import Collection
from typing import Any
from zoneinfo import ZoneInfo

import tomli_w

from matins.client.jobfiles.variables import VERBATIM, escaped, mapped, names_in
from matins.client.timing import unbounded
from matins.core.model.job import DEFAULTS, FOLLOWING, Definition
from matins.core.model.options import TYPED, options
from matins.core.model.rule import BoundedRule, CronRule, ManyRule, OnceRule, Rule
from matins.core.model.secrets import mask_text, masked
from matins.core.model.time import moment, rfc3339
from matins.core.schedule.words.meaning import split_dates
from matins.core.schedule.words.spelling import evened
from matins.core.schedule.zones import split_zone
from matins.store.job_records import StoredJob


def written(job: Definition) -> dict[str, Any]:
    """The options that differ from their defaults, as a file has them. Secrets are still in them."""
    own = vars(job)
    values = job.model_dump(mode="json", include={name for name in options() if own[name] != DEFAULTS[name]})
    return values | ({"origin": str(job.origin)} if job.origin else {})


def fixed_schedule(job: Definition) -> str:
    """Its schedule, in words that mean the same on any later day."""
    rule, parts = unbounded(job), [part.strip() for part in re.split(r"[;\n]", job.schedule) if part.strip()]
    rules = rule.rules if isinstance(rule, ManyRule) and len(parts) > 1 else [rule]
    fixed = [_fixed(part, each, job) for part, each in zip(parts, rules, strict=False)]
    return job.schedule if fixed == parts else "; ".join(fixed)


def _fixed(text: str, rule: Rule, job: Definition) -> str:
    zone = ZoneInfo(job.timezone)
    if isinstance(rule, OnceRule):
        return rfc3339(moment(rule.at, zone))
    inner, start, end = (
        (rule.rule, rule.start, rule.end) if isinstance(rule, BoundedRule) else (rule, None, None)
    )
    edges = [
        f" {word} {moment(at, zone):%Y-%m-%d at %H:%M:%S}".removesuffix(whole)
        for word, at, whole in (("starting", start, " at 00:00:00"), ("until", end, " at 23:59:59"))
        if at is not None
    ]
    if isinstance(inner, CronRule) and inner.stride and start is None and not job.start:
        edges.insert(0, f" starting {inner.stride.since}")
    return (
        split_dates(evened(split_zone(text)[0]), job.timezone, start or end or 0)[0] + "".join(edges)
        if edges
        else text
    )


class Export:
    def __init__(self, jobs: list[StoredJob], stored: int, only: Collection[str] | None = None) -> None:
        """`jobs` are those that can be read, of so many that are `stored`. `only` has the ids to export, if not all."""
        self.variables: dict[
            str, str | None
        ] = {}  # each with the secret that it stands for, if that is known
        self.notices: list[str] = []
        wanted = [job for job in jobs if only is None or job.id in only]
        self._jobs = [job for job in wanted if job.record.state != "completed"]
        self._exported = {job.id for job in self._jobs}
        counts = Counter((job.record.tenant, (job.record.name or "").casefold()) for job in jobs)
        self._names = {
            job.id: name
            for job in jobs
            if (name := job.record.name) and counts[job.record.tenant, name.casefold()] == 1
        }
        if left := len(wanted) - len(self._jobs):
            self.notices.append(f"Completed jobs are left out ({left}).")
        if any(job.resume_at for job in self._jobs):
            self.notices.append(
                "A file cannot say when a pause ends. Elsewhere such a job stays paused until you resume it."
            )
        if any(job.definition.groups for job in self._jobs):
            self.notices.append(
                "Groups' limits are not in the file. Elsewhere, set them first with `matins group set`."
            )
        if stored > len(jobs) and only is None:
            self.notices.append("Jobs that cannot be read are left out. `matins status` names them.")

    def toml(self) -> str:
        for job in self._jobs:
            self.variables |= dict.fromkeys(
                name for name in names_in(job.definition.templates) if ":-" not in name
            )
        return "\n".join(map(self._table, self._jobs)) or "jobs = []\n"

    def _table(self, stored: StoredJob) -> str:
        job, label = stored.definition, stored.record.name or stored.id
        values: dict[str, Any] = {"name": job.name} | written(job) | {"schedule": fixed_schedule(job)}
        if {*job.leaders, *job.context_from} - {"self"} - self._exported:
            self.notices.append(f"{label} needs a job that is left out, so only this store can apply it.")
        for name in values.keys() & {*FOLLOWING, "context_from"}:
            values[name] = mapped(values[name], lambda id, _: self._names.get(id, id))
        for name, value in values.items():
            if isinstance(template := job.templates.get(name), dict):
                rest = {key: each for key, each in value.items() if key not in template}
                values[name] = value | self._without_secrets(rest, masked(rest), name, label) | template
            elif template is not None:
                values[name] = template
            elif name not in VERBATIM:
                values[name] = self._without_secrets(value, masked(value), name, label)
            elif (shown := mask_text(value)) != value:
                values[name] = shown
                self.notices.append(
                    f"The {name} of {label} holds a secret, which is masked. Only this store can apply that; "
                    "to move the job, put the secret in its env."
                )
        if None in values.get("env", {}).values():
            values["env"] = [key if text is None else f"{key}={text}" for key, text in values["env"].items()]
        # TOML has no null, and no number that long.
        for name in (*TYPED, "task_args"):
            if re.search(r"\bnull\b|\d{19}", arguments := json.dumps(values.get(name, {}))):
                values[name] = arguments
        values |= {
            "id": None if stored.id in self._names else stored.id,
            "paused": stored.record.state == "paused" or None,
        }
        present = {name: value for name, value in values.items() if value is not None}
        tables = {name: present.pop(name) for name in list(present) if isinstance(present[name], dict)}
        multiline = "\\r" not in json.dumps(values)  # a multi-line string would lose it
        text = "[[jobs]]\n" + tomli_w.dumps(present, multiline_strings=multiline)
        return text + (tomli_w.dumps({"jobs": tables}, multiline_strings=multiline) if tables else "")

    def _without_secrets(self, value: Any, shown: Any, key: str, label: str) -> Any:
        if isinstance(value, dict):
            return {
                name: self._without_secrets(each, shown[name], name, label) for name, each in value.items()
            }
        if isinstance(value, list):
            return [self._without_secrets(*pair, key, label) for pair in zip(value, shown, strict=True)]
        if isinstance(value, str):
            return escaped(value) if shown == value else self._variable_for(value, key, label)
        if shown != value:  # a variable would bring it back as text
            self.notices.append(
                f"The {key} of {label} is a secret number, which is masked. Only this store can apply that."
            )
        return shown

    def _variable_for(self, text: str, key: str, label: str) -> str:
        prefix = match[0] if (match := re.match(r"\w+:(?=\w+://)", text)) else ""
        secret, own = text.removeprefix(prefix), f"{label}_{key}"
        choices = [key] if re.fullmatch(r"[A-Z_][A-Z0-9_]*", key) else []
        base = re.sub(r"[^A-Z0-9]+", "_", f"{'JOB_' if not re.match('[A-Za-z]', own) else ''}{own}".upper())
        choices += [base]
        while self.variables.get(choices[0], secret) != secret:
            choices = choices[1:] or [f"{base}_{len(self.variables)}"]
            base = choices[0]
        self.variables[choices[0]] = secret
        return f"{prefix}${{{choices[0]}}}"
