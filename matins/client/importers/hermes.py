"""Hermes Agent's `cron/jobs.json`, and the home folder around it."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from matins.client.importers.crons import respell
from matins.client.importers.foreign_job import ForeignJob, count, switch, table, texts
from matins.client.jobfiles.yaml import parse_yaml
from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.model.time import MINUTE, format_duration, instant
from matins.core.schedule.zones import local_zone_name, zone_name
from matins.core.textfile import STDIN, read_text

_SAME = ("name", "model", "base_url", "reasoning_effort", "monitor_url", "workdir", "interpreter")
_USED = {
    *_SAME,
    *(
        "id",
        "job_id",
        "prompt",
        "skill",
        "skills",
        "schedule",
        "repeat",
        "enabled",
        "deliver",
        "failure_deliver",
    ),
    *("origin", "script", "no_agent", "provider", "context_from", "monitor_script", "enabled_toolsets"),
    # What it has done, and not what it is.
    *("state", "schedule_display", "created_at", "updated_at", "paused_at", "paused_reason", "next_run_at"),
    *("provider_snapshot", "model_snapshot", "run_claim", "fire_claim", "monitor_state", "failure_streak"),
    *("last_run_at", "last_status", "last_error", "last_delivery_error", "latest_execution"),
}
_AGENTS = (
    "model",
    "provider",
    "base_url",
    "reasoning_effort",
    "skills",
    "skill",
    "context_from",
    "enabled_toolsets",
    "monitor_script",
    "monitor_url",
    "prompt",
)
_TOOLSETS = {
    "web": "web",
    "file": "files",
    "terminal": "shell",
    "cronjob": "schedule",
    "memory": "notes",
    "messaging": "send_message",
}


class Hermes:
    def __init__(self, path: Path, zone: str | None) -> None:
        folder = Path(os.path.abspath(path)).parent  # noqa: PTH100 - a link's own home, and not its target's
        # A copy of the file may lie anywhere, and then what is above it is nobody's home.
        self._home = folder.parent if folder.name == "cron" else folder
        if path == STDIN:
            self._home = Path(os.environ.get("HERMES_HOME") or Path.home() / ".hermes")
        named = zone or os.environ.get("HERMES_TIMEZONE", "").strip() or self._configured_zone()
        self._zone, self._guessed = zone_name(named) if named else local_zone_name(), not named

    def read(self, record: Mapping[str, Any], found: ForeignJob) -> None:
        scripted = switch(record.get("no_agent"))
        if scripted and not record.get("script"):
            raise InputError("It has no_agent, but no script.")
        found.enabled = switch(record.get("enabled", True))
        found.options |= {name: record.get(name) for name in _SAME if not (scripted and name in _AGENTS)}
        found.options["script"] = self._script(record.get("script"), found)
        self._timing(record, found)
        self._targets(record, found)
        if not scripted:
            self._agent(record, found)
        if not found.enabled and record.get("paused_reason"):
            found.notes.append(f"It stays paused: {quoted(record['paused_reason'], 200)}.")
        found.note_unused(record, _USED - set(_AGENTS) if scripted else _USED)

    def _timing(self, record: Mapping[str, Any], found: ForeignJob) -> None:
        schedule, repeat = table(record.get("schedule"), "schedule"), record.get("repeat")
        kind, times = schedule.get("kind"), count(repeat.get("times") if isinstance(repeat, dict) else repeat)
        found.completed = count(repeat.get("completed")) if isinstance(repeat, dict) else 0
        found.options |= {"timezone": self._zone, "repeat": times or None}
        upcoming = self._time(record.get("next_run_at"))
        if kind == "once":
            if not (when := self._time(schedule.get("run_at"))):
                raise InputError("Its run_at is not a time.")
            found.options |= {
                "schedule": when.isoformat(timespec="milliseconds" if when.microsecond else "seconds"),
                "repeat": 1,
            }
            found.finished = bool(record.get("last_run_at")) and not upcoming
        elif kind == "interval":
            minutes: Any = schedule.get("minutes")
            whole = isinstance(minutes, int) and minutes > 0
            found.options["schedule"] = (
                f"every {format_duration(minutes * MINUTE) if whole else f'{minutes}m'}"
            )
            last = self._time(record.get("last_run_at")) or self._time(record.get("created_at"))
            found.fires_at = instant(anchor) if (anchor := upcoming or last) else None
        elif kind == "cron":
            found.options["schedule"], warnings = respell(str(schedule.get("expr")), always_or=True)
            found.notes += warnings
            if (
                self._guessed
                and upcoming
                and upcoming.utcoffset() != upcoming.astimezone(ZoneInfo(self._zone)).utcoffset()
            ):
                found.needs.append(
                    f"Its times are at UTC{upcoming:%z}, so its zone is not this machine's {self._zone}. "
                    "Import with --tz ZONE, or afterwards give it `matins edit JOB --tz ZONE`."
                )
        else:
            raise InputError(f"Its schedule's kind is {quoted(kind)}, and not once, interval or cron.")

    def _targets(self, record: Mapping[str, Any], found: ForeignJob) -> None:
        origin = record.get("origin")
        if isinstance(origin, dict) and origin.get("platform"):
            found.options["origin"] = origin
        elif origin:
            found.notes.append("Its origin names no platform; left out.")
        # There, a platform alone is the origin's chat if the origin is on it.
        own = (
            str(origin["platform"]).lower()
            if "origin" in found.options and isinstance(origin, dict)
            else None
        )
        for theirs, ours in (("deliver", "deliver"), ("failure_deliver", "failure_target")):
            typed = [each.strip() for text in texts(record.get(theirs)) for each in text.split(",")]
            found.options[ours] = [
                "origin" if each.lower() == own else each for each in typed if each
            ] or None

    def _agent(self, record: Mapping[str, Any], found: ForeignJob) -> None:
        options = found.options
        skills = texts(record.get("skills")) or texts(record.get("skill"))
        options["skills"] = [self._skills.get(name, name) for name in skills]
        options["context_from"] = texts(record.get("context_from"))
        options["monitor_script"] = self._script(record.get("monitor_script"), found)
        prompt = record.get("prompt")
        if not (prompt.strip() if isinstance(prompt, str) else prompt):
            if not (skills or options["script"]):
                raise InputError("It has no prompt, skill or script.")
            prompt = (
                "Follow your skills' instructions." if skills else "Report on what the job's script printed."
            )
            found.notes.append(f"It has no prompt, so its agent is asked: {prompt}")
        options["prompt"] = prompt
        provider = "".join(texts(record.get("provider")))
        if options["base_url"] and provider != "anthropic":
            options["provider"] = "openai"  # which is what any other server speaks
        elif provider not in ("", "auto"):
            options["provider"] = provider
            found.check_provider(provider)
        if toolsets := texts(record.get("enabled_toolsets")):
            options["toolsets"] = [_TOOLSETS[name] for name in toolsets if name in _TOOLSETS] or ["none"]
            found.note_unused(dict.fromkeys(toolsets, True), _TOOLSETS, "the toolset ")

    def _script(self, name: object, found: ForeignJob) -> object:
        if not isinstance(name, str) or not name.strip():
            return name
        if not re.search(r"(?i)\.(sh|bash|py)$", name):
            found.notes.append(
                f"Hermes Agent runs {quoted(name)} as Python, and Matins by its #! line. Name it .py."
            )
        return os.path.join(self._home, "scripts", os.path.expanduser(name.strip()))  # noqa: PTH111, PTH118 - never raise

    def _time(self, text: object) -> datetime | None:
        with suppress(ValueError):
            when = datetime.fromisoformat(str(text))
            if 1970 <= when.year <= 9000:
                return when if when.tzinfo else when.replace(tzinfo=ZoneInfo(self._zone))
        return None

    @cached_property
    def _skills(self) -> dict[str, str]:
        """Each skill's folder, by its name and by its path within `skills`."""
        root = self._home / "skills"
        folders = [
            each.parent for depth in (3, 2, 1) for each in sorted(root.glob("*/" * depth + "SKILL.md"))
        ]
        return {name: str(each) for each in folders for name in (each.name, str(each.relative_to(root)))}

    def _configured_zone(self) -> str | None:
        if not (path := self._home / "config.yaml").is_file():
            return None
        fix = "Mend that, or give the zone with --tz."
        try:
            values, _ = parse_yaml(read_text(path, 1 << 24, fix), path)
        except InputError as error:
            raise InputError(f"{error} Only its timezone is needed, so you can give --tz instead.") from None
        return "".join(texts(values.get("timezone"))) if isinstance(values, dict) else None
