"""An application's Celery schedule: its `beat_schedule`, django-celery-beat's tables, and RedBeat's entries."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from matins.client.importers.foreign_job import ForeignJob, about_the_file
from matins.client.importers.record import left_out
from matins.client.other_python import ask_application
from matins.core.model.base import quoted
from matins.core.model.secrets import mask_text
from matins.core.model.time import DAY, HOUR, MINUTE, SECOND, format_duration, moment, rfc3339
from matins.core.model.values import TASK_OPTIONS
from matins.core.schedule.cron_fields import spans
from matins.core.settings.celery import CeleryApp, is_readable_backend

_PROGRAM = Path(__file__).parents[2] / "celery" / "schedule_main.py"
_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
# A beat sends a task whatever became of the last one, and lets it take as long as it likes.
_AS_A_BEAT = {"overlap": "allow", "timeout": "1d"}


def read_celery(
    name: str, interpreter: str | None, apps: Mapping[str, CeleryApp], *, take_over: bool
) -> list[ForeignJob]:
    app = ask_application(_PROGRAM, name, interpreter)
    section = _section_for(app, apps)
    jobs = []
    for entry in app["entries"]:
        found = ForeignJob(
            f"entry {quoted(entry['name'])}", f"{app['name']} {entry['name']}", options=dict(_AS_A_BEAT)
        )
        jobs.append(found)
        found.junk = entry.get("unusable")
        if not found.junk:
            found.options |= {"timezone": app["zone"], "celery": section}
            _read_task(entry, found, apps[section].queue if section else "celery")
            _read_times(entry, found, take_over)
            found.needs += ["The application does not accept JSON. Add it to its accept_content."] * (
                not app["takes_json"]
            )
    return jobs + (about_the_file("the application", list(_mismatches(app, section, apps))) if jobs else [])


def _section_for(app: dict[str, Any], apps: Mapping[str, CeleryApp]) -> str | None:
    same = [name for name, each in apps.items() if each.broker_url.get_secret_value() == app["broker_url"]]
    return next(iter(same or [name for name in apps if name == app["name"] or len(apps) == 1]), None)


def _mismatches(app: dict[str, Any], section: str | None, apps: Mapping[str, CeleryApp]) -> Iterator[str]:
    backend, broker = app["result_backend"], mask_text(app["broker_url"])
    is_readable = is_readable_backend(backend) and app["gives_json"]
    if backend and not is_readable:
        yield "Matins cannot read its results, which must be JSON in a backend such as Redis. Runs can only say 'sent'."
    if section is None:
        with_backend = f' and result_backend = "{mask_text(backend)}"' * is_readable
        yield f'Add [celery.{app["name"]}] to the settings, with broker_url = "{broker}"{with_backend}.'
        return
    ours = apps[section]
    if ours.broker_url.get_secret_value() != app["broker_url"]:
        yield f"Its broker is {broker}, and [celery.{section}] has another URL. Check that they are the same broker."
    for name, theirs in zip(("broker", "result_backend"), app["transport_options"], strict=True):
        # These decide where a message or a result lies.
        wanted = theirs.keys() & {
            "global_keyprefix",
            "master_name",
            "priority_steps",
            "sep",
            "queue_name_prefix",
        }
        for key in sorted(wanted):
            if getattr(ours, f"{name}_transport_options").get(key) != theirs[key]:
                yield f"Give {name}_transport_options under [celery.{section}] its {key}, which is {theirs[key]!r}."


def _read_task(entry: dict[str, Any], found: ForeignJob, default_queue: str) -> None:
    sent_with = dict(entry["options"])
    queue = sent_with.pop("queue")
    found.enabled = entry.get("enabled", True)
    found.options |= {name: entry.get(name) for name in ("name", "description", "task")}
    found.options |= {
        "task_args": entry.get("args"),
        "args": entry.get("kwargs"),
        "queue": None if queue == default_queue else queue,
        "task_options": {name: value for name, value in sent_with.items() if name in TASK_OPTIONS},
    }
    found.notes += left_out([f"the option {name}" for name in sent_with if name not in TASK_OPTIONS])
    if sent_with.get("ignore_result"):
        found.notes.append("Its task ignores its result, so a run can only say that it was sent.")
    if not entry["is_known"]:
        found.notes.append(f"The application itself has no task {entry['task']}. Check that its workers do.")


def _read_times(entry: dict[str, Any], found: ForeignJob, take_over: bool) -> None:
    schedule, options = entry["schedule"], found.options
    last, start, end = (entry[name] and round(entry[name] * SECOND) for name in ("last", "start", "end"))
    if "crontab" in schedule:
        options |= {
            "schedule": _cron(schedule["crontab"]),
            "timezone": schedule["zone"],
            "clock_changes": "celery",
        }
    elif "every" in schedule:
        every = round(schedule["every"] * SECOND)
        options["schedule"] = f"every {format_duration(every)}"
        found.fires_at = last + every if last and not (start and start > last) else start
        if schedule["relative"]:
            found.fires_at = found.fires_at and _rounded(found.fires_at, every)
            found.notes.append(
                "Celery rounds each of its times down, since it is relative. Here only the first is."
            )
        elif not found.fires_at:
            found.notes.append("When it last fired is not known, so its interval counts from now.")
    elif "at" in schedule:
        options["schedule"] = rfc3339(moment(round(schedule["at"]) * SECOND))
    else:
        found.junk = (
            f"Matins has nothing like its schedule: {schedule['other']}. Add it by hand, with --task."
        )
        return
    if "at" not in schedule:
        options |= {"start": start and rfc3339(moment(start)), "end": end and rfc3339(moment(end))}
        options["repeat"] = 1 if entry.get("one_off") else None
    found.finished = bool(entry.get("one_off") and entry.get("fired"))
    found.last_fired = last if take_over else None
    if take_over and not last and found.enabled:
        found.notes.append(
            "When it last fired is not known, so what fell due since its beat stopped is not made up."
        )


def _rounded(at: int, every: int) -> int:
    unit = next(each for each in (DAY, HOUR, MINUTE, SECOND, 1) if every >= each or each == 1)
    return at // unit * unit


def _cron(fields: list[list[int]]) -> str:
    parts = [_field(values, *bounds) for values, bounds in zip(fields, _RANGES, strict=True)]
    if "*" not in (parts[2], parts[4]):  # Celery wants both to match
        parts[4] = f"+{parts[4]}"
    return " ".join(parts)


def _field(values: list[int], low: int, high: int) -> str:
    for step in range(1, high):
        if values == list(range(low, high + 1, step)) and (len(values) > 2 or high == 59):
            return "*" if step == 1 else f"*/{step}"
    return spans(values)
