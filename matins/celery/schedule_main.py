"""The program that prints an application's Celery schedule as JSON. It only reads.

It runs under the application's own Python and Celery, and imports nothing of Matins.
"""

from __future__ import annotations

import os
import sys

if __name__ == "__main__":
    sys.path[0] = os.getcwd()  # noqa: PTH109

import json
import shelve
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from importlib.util import find_spec
from typing import Any

from celery import VERSION, schedules
from celery.app.utils import find_app

Entry = dict[str, Any]

_OF_THE_TASK = ("queue", "priority", "expires", "exchange", "routing_key")


def read(name: str) -> dict[str, Any]:
    try:
        app = find_app(name)
        loader = app.loader
    except (AttributeError, ModuleNotFoundError) as error:
        if isinstance(error, ModuleNotFoundError) and error.name != name:
            raise
        return {"error": f"{name} names no Celery app here. Write it as for `celery -A`, in the same folder."}
    loader.import_default_modules()
    app.finalize()
    entries = {each["name"]: each for each in _configured(app)}
    _add_last_fires(app, entries)
    for what, stored in (("django-celery-beat's tables", _in_django), ("RedBeat's entries", _in_redbeat)):
        try:
            for entry in stored(app):
                # As it starts, a beat writes the configured entries over the stored ones.
                own = entries.get(entry["name"], {})
                entries[entry["name"]] = entry | {key: each for key, each in own.items() if key != "last"}
        except Exception as error:
            return {"error": f"{what} cannot be read: {error}"}
    return {
        "name": app.main or name,
        "zone": str(app.timezone),
        "broker_url": app.conf.broker_write_url or app.conf.broker_url or "amqp://",
        "result_backend": str(app.conf.result_backend or ""),
        "takes_json": bool({"json", "application/json"} & {*app.conf.accept_content}),
        "gives_json": app.conf.result_serializer == "json",
        "transport_options": [
            dict(app.conf.broker_transport_options),
            dict(app.conf.result_backend_transport_options),
        ],
        "entries": [_plain(app, each) for each in entries.values()],
    }


def _configured(app: Any) -> Iterator[Entry]:
    entries = dict(app.conf.beat_schedule)
    with suppress(Exception):  # a beat adds this by itself
        if app.conf.result_backend and app.conf.result_expires and not app.backend.supports_autoexpire:
            cleanup = {"task": "celery.backend_cleanup", "schedule": schedules.crontab("0", "4")}
            entries.setdefault("celery.backend_cleanup", cleanup)
    for name, entry in entries.items():
        schedule = schedules.maybe_schedule(entry.get("schedule"), entry.get("relative", False), app)
        yield {key: entry.get(key) for key in ("task", "args", "kwargs", "options")} | {
            "name": name,
            "schedule": schedule,
        }


def _add_last_fires(app: Any, entries: dict[str, Entry]) -> None:
    """From the default scheduler's own file, unless it is not here or a running beat has locked it."""
    if app.conf.beat_scheduler.endswith("PersistentScheduler"):
        with suppress(Exception), shelve.open(app.conf.beat_schedule_filename, "r") as file:
            for name, entry in file["entries"].items():
                entries.get(name, {})["last"] = entry.last_run_at


def _in_django(app: Any) -> Iterator[Entry]:
    if "django_celery_beat.models" not in sys.modules:
        return
    for row in sys.modules["django_celery_beat.models"].PeriodicTask.objects.order_by("id"):
        options = {key: getattr(row, key) for key in ("queue", "exchange", "routing_key", "priority")}
        entry = {"name": row.name, "description": row.description, "enabled": row.enabled, "task": row.task}
        entry |= {
            "one_off": row.one_off,
            "fired": row.total_run_count,
            "start": row.start_time,
            "end": row.expires,
        }
        try:
            options |= {"expires": row.expire_seconds, "headers": json.loads(row.headers or "{}") or None}
            entry |= {"args": json.loads(row.args or "[]"), "kwargs": json.loads(row.kwargs or "{}")}
            entry |= {"schedule": row.solar or row.schedule, "options": options}
        except Exception as error:
            entry["unusable"] = f"Its row cannot be read: {error}."
        yield entry | {"last": row.last_run_at or (None if row.start_time else row.date_changed)}


def _in_redbeat(app: Any) -> Iterator[Entry]:
    is_named = "redbeat" in app.conf.beat_scheduler.lower() or app.conf.get("redbeat_redis_url")
    if not (find_spec("redbeat") and (is_named or str(app.conf.broker_url).startswith("redis"))):
        return
    from redbeat.schedulers import RedBeatSchedulerEntry, ensure_conf, get_redis

    config, redis = ensure_conf(app), get_redis(app)
    # Those that once came from the configuration, and are no longer in it, go when a beat next starts.
    try:
        gone = set(redis.smembers(config.statics_key)) - set(app.conf.beat_schedule)
    except Exception as error:
        if is_named:
            raise
        yield {
            "name": "of RedBeat",
            "unusable": f"RedBeat is installed, but any entries cannot be read: {error}",
        }
        return
    for key in redis.zrange(config.schedule_key, 0, -1):
        try:
            stored = RedBeatSchedulerEntry.from_key(key, app)
        except Exception as error:
            yield {"name": key, "unusable": f"RedBeat cannot read it: {error!r}."}
            continue
        if stored.name not in gone:
            fields = ("name", "task", "args", "kwargs", "options", "schedule", "enabled")
            yield {each: getattr(stored, each) for each in fields} | {"last": stored.last_run_at}


def _plain(app: Any, entry: Entry) -> Entry:
    try:
        if "unusable" not in entry:
            entry = dict(entry, options=_options(app, entry))
            entry["schedule"] = _schedule(app, entry)
            entry |= {key: _instant(app, entry.get(key)) for key in ("last", "start", "end")}
            entry["is_known"] = entry["task"] in app.tasks
            return dict(json.loads(json.dumps(entry, allow_nan=False)))
    except (TypeError, ValueError) as error:
        entry = entry | {"unusable": f"Its arguments or options are not plain JSON: {error}."}
    except Exception as error:
        entry = entry | {"unusable": f"Celery cannot route it: {error}."}
    return {key: str(entry[key]) for key in ("name", "unusable")}


def _instant(app: Any, when: datetime | None) -> float | None:
    return (when if when.tzinfo else when.replace(tzinfo=app.timezone)).timestamp() if when else None


def _schedule(app: Any, entry: Entry) -> dict[str, Any]:
    schedule = entry["schedule"]
    kind = f"{type(schedule).__module__}.{type(schedule).__name__}"
    if kind in ("celery.schedules.crontab", "django_celery_beat.tzcrontab.TzAwareCrontab"):
        fields = ("minute", "hour", "day_of_month", "month_of_year", "day_of_week")
        # One with a clock of its own goes by that clock's zone.
        zone = schedule.now().tzinfo if schedule.nowfun and kind.startswith("celery.") else schedule.tz
        return {"crontab": [sorted(getattr(schedule, each)) for each in fields], "zone": str(zone)}
    if kind == "celery.schedules.schedule":
        return {"every": schedule.run_every.total_seconds(), "relative": schedule.relative}
    if kind == "django_celery_beat.clockedschedule.clocked":
        return {"at": _instant(app, schedule.clocked_time)}
    return {"other": f"{type(schedule).__name__} ({schedule!r})"}


def _options(app: Any, entry: Entry) -> dict[str, Any]:
    """With what the task itself and the application's routes add, since Matins will know neither."""
    task = app.tasks.get(entry["task"])
    options = {key: getattr(task, key, None) for key in _OF_THE_TASK} | {
        "priority": app.conf.task_default_priority
    }
    options |= {"priority": task.priority} if task and task.priority is not None else {}
    options |= {key: each for key, each in (entry.get("options") or {}).items() if each is not None}
    given = {key: each for key, each in options.items() if each is not None}
    options = app.amqp.router.route(
        given, entry["task"], entry.get("args") or (), entry.get("kwargs") or {}, task
    )
    if task and task.ignore_result and VERSION[:2] < (5, 7):  # no sender can overrule it
        options["ignore_result"] = True
    queue = options["queue"]
    exchange = options.pop("exchange", None)
    if exchange or queue.exchange.type != "direct":
        options["exchange"] = getattr(exchange, "name", exchange) or queue.exchange.name
        options.setdefault("routing_key", queue.routing_key)
    else:
        options.pop("routing_key", None)
    plain = {
        key: each.total_seconds() if isinstance(each, timedelta) else each for key, each in options.items()
    }
    if isinstance(plain.get("expires"), datetime):
        entry["end"] = plain.pop("expires")
    return plain | {"queue": queue.name}


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as result:
        os.dup2(2, 1)
        json.dump(read(sys.argv[1]), result, default=repr)
