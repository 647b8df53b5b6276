"""Tells a file's format, and reads its records. One that is junk costs no other."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from matins.client.importers.crontab import read_crontab
from matins.client.importers.foreign_job import ForeignJob, texts
from matins.client.importers.hermes import Hermes
from matins.client.importers.openclaw import OpenClaw
from matins.client.jobfiles.document import MAX_FILE, parse_json
from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.schedule.zones import local_zone_name
from matins.core.textfile import read_text

Format = Literal["hermes", "openclaw", "crontab", "system-crontab"]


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
    records = _records(parse_json(text, path), path)
    format = format or (
        "openclaw" if any(isinstance(each, dict) and "payload" in each for each in records) else "hermes"
    )
    if records and all(isinstance(each, dict) and isinstance(each.get("schedule"), str) for each in records):
        raise InputError(
            f"{path} has its schedules as text, which neither source does. Is it for `matins apply`?"
        )
    return format, list(_each(records, (OpenClaw(zone) if format == "openclaw" else Hermes(path, zone)).read))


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


def _each(records: list[Any], read: Callable[[Mapping[str, Any], ForeignJob], None]) -> Iterator[ForeignJob]:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            yield ForeignJob(f"job {number}", "", junk="It is not an object.")
            continue
        id = "".join(texts(record.get("id") or record.get("job_id") or record.get("jobId"))) or None
        label = record.get("name") or id
        what = [record.get(name) for name in ("name", "prompt", "script", "payload", "schedule")]
        found = ForeignJob(
            f"job {number}" + (f", {quoted(label)}" if label else ""), id or json.dumps(what), id
        )
        try:
            read(record, found)
        except InputError as error:
            found.junk = str(error)
        yield found
