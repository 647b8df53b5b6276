"""Writes jobs as TOML that `apply` reads."""

import json
import re
from collections import Counter
from typing import Any
from zoneinfo import ZoneInfo

import tomli_w

from matins.jobfiles.variables import VERBATIM, escaped, mapped, names_in
from matins.model.job import Definition
from matins.model.options import options
from matins.model.rule import CronRule, OnceRule
from matins.model.secrets import mask_urls, masked
from matins.model.time import moment, rfc3339
from matins.store.job_records import StoredJob


def written(job: Definition) -> dict[str, Any]:
    """The options that differ from their defaults, as a file has them. Secrets are still in them."""
    values = job.model_dump(mode="json", include=set(options()), exclude_defaults=True)
    return values | ({"origin": str(job.origin)} if job.origin else {})


def fixed_schedule(job: Definition) -> str:
    """Its schedule, in words that mean the same on any later day."""
    if isinstance(job.rule, OnceRule):
        return rfc3339(moment(job.rule.at, ZoneInfo(job.timezone)))
    if (
        isinstance(job.rule, CronRule)
        and job.rule.stride
        and not re.search(r"[A-Za-z]/|(?i:utc|gmt)\W*$", job.schedule)
    ):
        return f"{job.schedule} starting {job.rule.stride.since}"
    return job.schedule


class Export:
    def __init__(self, jobs: list[StoredJob]) -> None:
        self.variables: dict[
            str, str | None
        ] = {}  # each with the secret that it stands for, if that is known
        self.notices: list[str] = []
        self._jobs = [job for job in jobs if job.record.state != "completed"]
        counts = Counter((job.record.name or "").casefold() for job in jobs)
        self._names = {
            job.id: name for job in jobs if (name := job.record.name) and counts[name.casefold()] == 1
        }
        if left := len(jobs) - len(self._jobs):
            self.notices.append(f"Completed jobs are left out ({left}).")

    def toml(self) -> str:
        for job in self._jobs:
            self.variables |= dict.fromkeys(names_in(job.definition.templates))
        return "\n".join(map(self._table, self._jobs)) or "jobs = []\n"

    def _table(self, stored: StoredJob) -> str:
        job, label = stored.definition, stored.record.name or stored.id
        values: dict[str, Any] = {"name": job.name} | written(job) | {"schedule": fixed_schedule(job)}
        for name in values.keys() & {"after", "context_from"}:
            values[name] = mapped(values[name], lambda id, _: self._names.get(id, id))
        for name, value in values.items():
            if name in job.templates:
                values[name] = job.templates[name]
            elif name not in VERBATIM:
                values[name] = mapped(value, lambda text, key: self._hidden(text, key, label), name)
            elif (shown := mask_urls(value)) != value:
                values[name] = shown
                self.notices.append(
                    f"The {name} of {label} has a secret in a URL, which is masked. Only this store can apply that; "
                    "to move the job, put the URL in its env."
                )
        if None in values.get("env", {}).values():
            values["env"] = [key if text is None else f"{key}={text}" for key, text in values["env"].items()]
        if re.search(
            r"\bnull\b|\d{19}", arguments := json.dumps(values.get("args", {}))
        ):  # which TOML cannot say
            values["args"] = arguments
        values |= {
            "id": None if stored.id in self._names else stored.id,
            "paused": stored.record.state == "paused" or None,
        }
        present = {name: value for name, value in values.items() if value is not None}
        tables = {name: present.pop(name) for name in list(present) if isinstance(present[name], dict)}
        multiline = "\\r" not in json.dumps(values)  # a multi-line string would lose it
        text = "[[jobs]]\n" + tomli_w.dumps(present, multiline_strings=multiline)
        return text + (tomli_w.dumps({"jobs": tables}, multiline_strings=multiline) if tables else "")

    def _hidden(self, text: str, key: str, label: str) -> str:
        if masked(text, key) == text:
            return escaped(text)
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
