"""Hermes Agent's `cron/jobs.json`."""

import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from matins.client.importers.crons import respell
from matins.client.importers.foreign_job import ForeignJob, count, switch, text_of, texts
from matins.client.importers.hermes_home import HermesHome
from matins.client.importers.record import Record, left_out
from matins.client.importers.schedule_text import kind_of_text
from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.model.time import MINUTE, format_duration, instant
from matins.core.schedule.zones import local_zone_name, zone_name

_HISTORY = (
    *("schedule_display", "created_at", "updated_at", "paused_at", "paused_reason", "next_run_at"),
    *("provider_snapshot", "model_snapshot", "run_claim", "fire_claim", "monitor_state", "failure_streak"),
    *("last_run_at", "last_status", "last_error", "last_delivery_error", "latest_execution"),
)
_AGENT_LISTS = ("skills", "context_from", "enabled_toolsets")
_TOOLSETS = {
    "web": "web",
    "search": "search",
    "clarify": "ask",
    "file": "files",
    "terminal": "shell",
    "cronjob": "schedule",
    "memory": "notes",
    "messaging": "send_message",
}


class Hermes:
    def __init__(self, path: Path, zone: str | None) -> None:
        named = zone or os.environ.get("HERMES_TIMEZONE", "").strip()
        self.home = HermesHome(path, zone_is_known=bool(named))
        named = named or self.home.zone
        self._named_zone = zone_name(named) if named else None

    def read(self, record: Record, found: ForeignJob) -> None:
        scripted = switch(record.get("no_agent"))
        if scripted and not record.get("script") and record.get("monitor_url"):
            found.options["monitor_url"] = record.get("monitor_url")
        elif scripted and not record.get("script"):
            raise InputError("It has no_agent, but no script.")
        record.pass_over(*_HISTORY)
        found.options |= {
            name: record.get(name) for name in ("name", "description", "workdir", "interpreter")
        }
        found.options["script"] = self._script(record.get("script"), found)
        self._pause(record, found)
        self._timing(record, found)
        self._targets(record, found)
        if scripted:
            record.pass_over(*(name for name in _AGENT_LISTS if record.values.get(name) == []))
        else:
            self._agent(record, found)
            self._model(record, found)

    def _pause(self, record: Record, found: ForeignJob) -> None:
        state = text_of(record.get("state")).lower()
        signs = (state == "paused", switch(record.get("paused")), record.get("paused_at"))
        found.enabled = switch(record.get("enabled", True)) and not any(signs)
        if not found.enabled and record.get("paused_reason"):
            found.notes.append(f"It stays paused: {quoted(record.get('paused_reason'), 200)}.")
        if found.enabled and self.home.stopped:
            found.needs.append("The ESTOP file in Hermes Agent's home has all of its jobs stopped.")

    def _timing(self, record: Record, found: ForeignJob) -> None:
        schedule = _schedule(record, found)
        own_zone = text_of(schedule.first("tz", "timezone") or record.first("timezone", "tz"))
        named = zone_name(own_zone) if own_zone else self._named_zone
        zone = found.options["timezone"] = named or local_zone_name()
        _repeat(record, found)
        if not switch(record.get("catch_up", self.home.catches_up)):
            found.options["catch_up"] = "skip"
        kind, upcoming = schedule.get("kind"), _time(record.get("next_run_at"), zone)
        if kind == "once":
            if not (when := _time(schedule.get("run_at"), zone)):
                raise InputError("Its run_at is not a time.")
            found.options |= {
                "schedule": when.isoformat(timespec="milliseconds" if when.microsecond else "seconds"),
                "repeat": 1,
            }
            found.finished = bool(record.get("last_run_at")) and not upcoming
        elif kind == "cron":
            found.options["schedule"], warnings = respell(str(schedule.first("expr", "cron")), always_or=True)
            found.notes += warnings
            if (
                not named
                and upcoming
                and upcoming.utcoffset() != upcoming.astimezone(ZoneInfo(zone)).utcoffset()
            ):
                found.needs.append(
                    f"Its times are at UTC{upcoming:%z}, so its zone is not this machine's {zone}. "
                    "Import with --tz ZONE, or afterwards give it `matins edit JOB --tz ZONE`."
                )
        elif kind in ("interval", "other"):
            found.options["schedule"] = (
                _interval(schedule) if kind == "interval" else text_of(schedule.get("text"))
            )
            last = _time(record.get("last_run_at"), zone) or _time(record.get("created_at"), zone)
            found.fires_at = instant(anchor) if (anchor := upcoming or last) else None
        else:
            raise InputError(f"Its schedule's kind is {quoted(kind)}, and not once, interval or cron.")

    def _targets(self, record: Record, found: ForeignJob) -> None:
        origin, own = record.get("origin"), None
        if isinstance(origin, dict) and origin.get("platform"):
            found.options["origin"], own = origin, str(origin["platform"]).lower()
            record.table("origin").pass_over(
                "platform", "chat_id", "thread_id", "chat_name", "chat_topic", "user_id", "user_name"
            )
        elif origin:
            found.notes.append("Its origin names no platform; left out.")
        for theirs, ours in (("deliver", "deliver"), ("failure_deliver", "failure_target")):
            typed = [each.strip() for text in texts(record.get(theirs)) for each in text.split(",")]
            # There, a platform alone is the origin's chat if the origin is on it.
            found.options[ours] = [
                "origin" if each.lower() == own else each for each in typed if each
            ] or None
        if (wraps := record.get("wrap_response", None if self.home.wraps else False)) is not None:
            found.options["wrap_response"] = switch(wraps)

    def _agent(self, record: Record, found: ForeignJob) -> None:
        options = found.options
        skills = list(dict.fromkeys(texts(record.get("skills")) + texts(record.get("skill"))))
        options |= {name: record.get(name) for name in ("reasoning_effort", "monitor_url")}
        options["skills"] = [self.home.skills.get(name, name) for name in skills]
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
        if toolsets := texts(record.get("enabled_toolsets")):
            options["toolsets"] = [_TOOLSETS[name] for name in toolsets if name in _TOOLSETS] or ["none"]
            if "web" in toolsets and "search" not in toolsets:
                found.notes.append(
                    "Its web toolset could search too. Here that takes the toolset search, and [agent.search]."
                )
            found.notes += left_out(
                [f"the toolset {name[:40]}" for name in toolsets if name not in _TOOLSETS]
            )

    def _model(self, record: Record, found: ForeignJob) -> None:
        pins = {name: record.get(name) for name in ("model", "provider", "base_url")}
        if not any(pins.values()):
            pins |= self.home.model
        found.options |= {"model": pins["model"], "base_url": pins["base_url"]}
        provider = text_of(pins["provider"])
        if pins["base_url"] and provider != "anthropic":
            found.options["provider"] = "openai"  # which is what any other server speaks
        elif provider not in ("", "auto"):
            found.options["provider"] = provider
            found.check_provider(provider)
        if not pins["model"] and (snapshot := text_of(record.get("model_snapshot"))):
            found.last_model = (text_of(record.get("provider_snapshot")), snapshot)

    def _script(self, name: object, found: ForeignJob) -> object:
        if not isinstance(name, str) or not name.strip():
            return name
        if not re.search(r"(?i)\.(sh|bash|py)$", name):
            found.notes.append(
                f"Hermes Agent runs {quoted(name)} as Python, and Matins by its #! line. Name it .py."
            )
        return self.home.script(name)


def _schedule(record: Record, found: ForeignJob) -> Record:
    if isinstance(text := record.get("schedule"), str):
        kind, text = kind_of_text(text, found)
        return Record(
            {"kind": "once" if kind == "time" else kind, "run_at": text, "expr": text, "text": text}
        )
    schedule = record.table("schedule")
    schedule.pass_over("display")
    return schedule


def _interval(schedule: Record) -> str:
    minutes: Any = schedule.get("minutes")
    whole = isinstance(minutes, int) and minutes > 0
    return f"every {format_duration(minutes * MINUTE) if whole else f'{minutes}m'}"


def _repeat(record: Record, found: ForeignJob) -> None:
    times = record.get("repeat")
    if isinstance(times, dict):
        repeat = record.table("repeat")
        times, found.completed = repeat.get("times"), count(repeat.get("completed"))
    word = text_of(times).lower()
    found.options["repeat"] = 1 if word == "once" else count(times) or None
    if not (found.options["repeat"] or re.fullmatch(r"|forever|infinite|inf|none|0|-\d+", word)):
        found.needs.append(
            f"Its repeat {quoted(times)} is no number. Give it --repeat, unless it runs for ever."
        )


def _time(text: object, zone: str) -> datetime | None:
    with suppress(ValueError):
        when = datetime.fromisoformat(str(text))
        if 1970 <= when.year <= 9000:
            return when if when.tzinfo else when.replace(tzinfo=ZoneInfo(zone))
    return None
