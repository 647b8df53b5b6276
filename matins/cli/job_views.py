"""Jobs as the terminal shows them."""

import shutil
import sys
from collections.abc import Container, Sequence

from matins.cli.terminal import Cell, absolute, counted, print_fields, print_table, relative, state
from matins.core.model.job import DEFAULTS, Job, JobFields, within_tenant
from matins.core.model.run import FAILED

_SHOWN_FIRST = {"name", "schedule", "timezone", "deliver"}


def label(job: Job) -> str:
    return f"{within_tenant(job.tenant, job.name)} ({job.id})" if job.name else job.id


def some_labels(jobs: Sequence[Job]) -> str:
    return ", ".join(
        within_tenant(job.tenant, job.name) if job.name else job.id for job in jobs[:5]
    ) + f" and {len(jobs) - 5:,} more" * (len(jobs) > 5)


def print_jobs(jobs: Sequence[Job], asking: Container[str] = ()) -> None:
    """`asking` has the ids of the jobs with an open question."""
    has_room_for_tags = not sys.stdout.isatty() or shutil.get_terminal_size().columns >= 110
    rows = [
        [
            job.id,
            (within_tenant(job.tenant, job.label), "" if job.name else "dim"),
            ", ".join(job.tags) if has_room_for_tags else None,
            job.schedule,
            ("waits for an answer", "yellow") if job.id in asking else _next(job),
            _last(job),
            _delivery(job),
        ]
        for job in jobs
    ]
    details = [[(problem, "yellow") for problem in job.problems] for job in jobs]
    print_table(
        ["ID", "NAME", "TAGS", "SCHEDULE", "NEXT", "LAST RUN", "DELIVERY"],
        rows,
        ["NAME", "TAGS", "SCHEDULE"],
        details,
    )


def print_job(job: Job, description: str, following: str | None) -> None:
    values = job.model_dump(mode="json")
    options = [
        (name.replace("_", "-"), _spelled(values[name]))
        for name in JobFields.model_fields
        if name not in _SHOWN_FIRST and getattr(job, name) != DEFAULTS[name]
    ]
    print_fields(
        [
            ("id", job.id),
            ("name", job.name),
            ("state", state(job.state)),
            ("schedule", f"{job.schedule}  ·  {description}"),
            ("follows", following),
            *options,
            ("deliver", "\n".join(job.deliver)),
            ("origin", job.origin.label if job.origin else None),
            ("fired", _fired(job)),
            ("next run", absolute(job.next_run_at) if job.next_run_at else None),
            ("paused until", absolute(job.paused_until) if job.paused_until else None),
            ("held until", absolute(job.held_until) if job.held_until else None),
            ("last run", _last(job)),
            ("last error", job.last_error and (job.last_error, "red")),
            ("delivery", None if (delivery := _delivery(job)) == ("local", "dim") else delivery),
            *(("problem", (problem, "red")) for problem in job.problems),
            ("delivery error", job.last_delivery_error and (job.last_delivery_error, "red")),
        ]
    )


def differences(before: Job, after: Job) -> list[tuple[str, str]]:
    """Each option that has changed, with its old and its new value."""
    old, new = (
        job.model_dump(mode="json", include={*JobFields.model_fields})
        | {"repeat": job.repeat.times, "origin": job.origin and job.origin.label}
        for job in (before, after)
    )
    return [
        (name, " → ".join(_short(each[name]) for each in (old, new)))
        for name in old
        if old[name] != new[name]
    ]


def _short(value: object) -> str:
    text = "none" if value in (None, [], {}) else " ".join(_spelled(value).split())
    return text if len(text) <= 60 else text[:59] + "…"


def _fired(job: Job) -> Cell:
    if job.repeat.times:
        return f"{job.repeat.completed} of {job.repeat.times} times"
    return counted(job.repeat.completed, "time") if job.repeat.completed else None


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(name if each is None else f"{name}={each}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value)


def _next(job: Job) -> Cell:
    when = relative(job.next_run_at)
    if when is None:
        return (
            ("after a job" if job.leaders else "on request", "dim")
            if job.state == "scheduled"
            else state(job.state, f", resumes {relative(job.paused_until)}" if job.paused_until else "")
        )
    if job.held_until:
        return f"held, {when}", "yellow"
    return (f"due {when}", "yellow") if when.endswith("ago") else when


def _last(job: Job) -> Cell:
    streak = f" x{job.failures}" if job.failures > 1 and job.last_status in FAILED else ""
    when = f", {relative(job.last_run_at)}" if job.last_run_at and job.last_status != "missed" else ""
    return state(job.last_status, streak + when) or ("never", "dim")


def _delivery(job: Job) -> Cell:
    waiting = job.undelivered - job.dead
    troubles = ["see below"] if job.problems else []
    troubles += [f"{count} {word}" for count, word in ((job.dead, "dead"), (waiting, "waiting")) if count > 0]
    if troubles or job.last_delivery_error:
        return ", ".join(troubles) or "error", "red" if job.dead or job.problems else "yellow"
    if job.deliver == ["local"]:
        return "local", "dim"
    return ("ok", "green") if job.last_run_at else ("-", "dim")
