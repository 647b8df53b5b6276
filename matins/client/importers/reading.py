"""Tells a file's format, and reads its records. One that is junk costs no other."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from matins.client.importers.crontab import read_crontab
from matins.client.importers.foreign_job import ForeignJob, about_the_file, switch, text_of
from matins.client.importers.hermes import Hermes
from matins.client.importers.openclaw import OpenClaw
from matins.client.importers.record import Record, left_out
from matins.client.jobfiles.document import MAX_FILE, parse_json
from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.schedule.zones import local_zone_name
from matins.core.textfile import read_text

Format = Literal["hermes", "openclaw", "crontab", "system-crontab"]

_OURS = {"command", "call", "after"}


def read_jobs(path: Path, zone: str | None, format: Format | None) -> tuple[str, list[ForeignJob]]:
    """The name of its source, and its jobs. `zone` serves for those that name none."""
    if path.is_dir():
        path = next(
            (each for each in (path / "cron" / "jobs.json", path / "jobs.json") if each.is_file()), path
        )
    text = read_text(
        path, MAX_FILE, "Name a crontab, a jobs.json, or the home folder that has cron/jobs.json."
    )
    is_json = path.suffix.lower() == ".json" or re.match(r"\s*(\{|\[(?!\[?jobs?\b))", text)
    if format in ("crontab", "system-crontab") or not (format or is_json):
        return "cron", list(
            read_crontab(text, path, zone or local_zone_name(), format and format == "system-crontab")
        )
    values = parse_json(text, path)
    records = _records(values, path)
    objects = [each for each in records if isinstance(each, dict)]
    if not format and any(isinstance(each.get("schedule"), str) and _OURS & each.keys() for each in objects):
        raise InputError(f"{path} has options that neither source has. Is it for `matins apply`?")
    around = about_the_file("the file", _unused_around_jobs(values))
    if format == "openclaw" or (not format and any("payload" in each for each in objects)):
        return "openclaw", [*_each(records, OpenClaw(zone).read), *around]
    hermes = Hermes(path, zone)
    return "hermes", [*_each(records, hermes.read), *around, *hermes.home.problems()]


def _unused_around_jobs(values: Any) -> list[str]:
    if not (isinstance(values, dict) and "jobs" in values):
        return []
    file = Record(values)
    file.pass_over(
        "jobs", "version", "updated_at", "total", "offset", "limit", "nextOffset", "deliveryPreviews"
    )
    partial = ["It holds only some of the jobs, since hasMore is true."] * switch(file.get("hasMore"))
    return partial + left_out(list(file.unread()))


def _records(values: Any, path: Path) -> list[Any]:
    jobs = values.get("jobs", values) if isinstance(values, dict) else values
    if isinstance(jobs, dict):
        if "schedule" in jobs:
            return [jobs]
        if jobs is not values or any(isinstance(each, dict) and "schedule" in each for each in jobs.values()):
            return [{"id": id} | each if isinstance(each, dict) else each for id, each in jobs.items()]
    elif isinstance(jobs, list) or (jobs is None and values):
        return jobs or []
    raise InputError(f"{path} holds no list of jobs. Name Hermes Agent's or OpenClaw's cron/jobs.json.")


def _each(records: list[Any], read: Callable[[Record, ForeignJob], None]) -> Iterator[ForeignJob]:
    for number, values in enumerate(records, 1):
        if not isinstance(values, dict):
            yield ForeignJob(f"job {number}", "", junk="It is not an object.")
            continue
        record = Record(values)
        id = text_of(record.first("id", "job_id", "jobId")) or None
        label = values.get("name") or id
        what = [values.get(name) for name in ("name", "prompt", "script", "payload", "schedule")]
        found = ForeignJob(
            f"job {number}" + (f", {quoted(label)}" if label else ""), id or json.dumps(what), id
        )
        try:
            read(record, found)
            found.notes += left_out(list(record.unread()))
        except InputError as error:
            found.junk = str(error)
        yield found
