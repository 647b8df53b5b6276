"""OpenClaw's `cron/jobs.json`, or what `openclaw cron list --json` prints."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from matins.client.importers.crons import respell
from matins.client.importers.foreign_job import ForeignJob, count, switch, table, texts
from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.model.time import format_duration, moment, rfc3339
from matins.core.schedule.times import parse_time
from matins.core.schedule.zones import local_zone_name

_USED = {
    "id",
    "jobId",
    "name",
    "enabled",
    "schedule",
    "payload",
    "delivery",
    "createdAtMs",
    "updatedAtMs",
    "state",
}
_AS_HERE = {"sessionTarget": "isolated", "wakeMode": "now"}
_PAYLOAD = {
    "kind",
    "message",
    "text",
    "model",
    "thinking",
    "timeoutSeconds",
    "argv",
    "cwd",
    "env",
    "deliver",
    "channel",
    "to",
}
_LATEST = 221_000_000_000_000  # about the year 9000


class OpenClaw:
    def __init__(self, zone: str | None) -> None:
        self._zone = zone

    def read(self, record: Mapping[str, Any], found: ForeignJob) -> None:
        payload, delivery = table(record.get("payload"), "payload"), table(record.get("delivery"), "delivery")
        found.enabled = switch(record.get("enabled", True))
        found.options["name"] = record.get("name")
        self._timing(record, found)
        _action(payload, found)
        if not delivery and switch(payload.get("deliver", payload.get("to"))):  # as old files have it
            delivery = {"mode": "announce", "channel": payload.get("channel"), "to": payload.get("to")}
        _target(delivery, payload.get("kind"), found)
        unused = {name: value for name, value in record.items() if _AS_HERE.get(name) != value}
        unused |= {f"payload.{name}": value for name, value in payload.items() if name not in _PAYLOAD}
        unused |= {
            f"delivery.{name}": value
            for name, value in delivery.items()
            if name not in ("mode", "channel", "to", "threadId")
        }
        found.note_unused(unused, _USED)

    def _timing(self, record: Mapping[str, Any], found: ForeignJob) -> None:
        schedule, state = table(record.get("schedule"), "schedule"), table(record.get("state"), "state")
        found.options["timezone"] = schedule.get("tz") or self._zone or local_zone_name()
        kind = schedule.get("kind")
        if kind == "at":
            given = schedule.get("at", schedule.get("atMs"))
            at = min(count(given), _LATEST) if count(given) > 10**11 else parse_time(str(given), "UTC")
            found.options["schedule"] = rfc3339(moment(at))
            found.finished = count(state.get("lastRunAtMs")) >= at
        elif kind == "every":
            found.options["schedule"] = f"every {format_duration(count(schedule.get('everyMs')))}"
            anchors = (schedule.get("anchorMs"), state.get("nextRunAtMs"), record.get("createdAtMs"))
            found.fires_at = next((min(count(each), _LATEST) for each in anchors if each is not None), None)
        elif kind == "cron":
            found.options["schedule"], warnings = respell(
                str(schedule.get("expr")), seconds_first=True, always_or=True
            )
            found.notes += warnings
            if stagger := count(schedule.get("staggerMs")):
                found.options["jitter"] = format_duration(stagger)
        else:
            raise InputError(f"Its schedule's kind is {quoted(kind)}, and not at, every or cron.")


def _action(payload: Mapping[str, Any], found: ForeignJob) -> None:
    kind, options = payload.get("kind"), found.options
    if seconds := count(payload.get("timeoutSeconds")):
        options["timeout"] = f"{seconds}s"
    if kind == "command":
        if not isinstance(argv := payload.get("argv"), list):
            raise InputError("Its argv is not a list.")
        options |= {
            "command": shlex.join(map(str, argv)),
            "workdir": payload.get("cwd"),
            "env": payload.get("env"),
        }
        return
    if kind not in ("agentTurn", "systemEvent"):
        raise InputError(f"Its payload's kind is {quoted(kind)}, and not agentTurn, systemEvent or command.")
    options["prompt"] = payload.get("message") or payload.get("text")
    thinking = payload.get("thinking")
    if thinking in ("off", "minimal", "low", "medium", "high", "xhigh", "max"):
        options["reasoning_effort"] = "none" if thinking == "off" else thinking
    elif thinking:
        found.notes.append(f"Matins has no counterpart for thinking {quoted(thinking)}; left out.")
    if model := "".join(texts(payload.get("model"))):
        provider, slash, name = model.partition("/")
        options["model"] = f"{provider}:{name}" if slash else model
        if slash:
            found.check_provider(provider)
        else:
            found.needs.append(
                f"Its model {quoted(model)} is an alias of OpenClaw's. Give it --model PROVIDER:MODEL."
            )


def _target(delivery: Mapping[str, Any], kind: object, found: ForeignJob) -> None:
    mode, channel, to = (str(delivery.get(name) or "").strip() for name in ("mode", "channel", "to"))
    if channel in ("", "last") and (named := re.match(r"(telegram|slack|discord|matrix):", to)):
        channel = named[1]
    if mode == "webhook":
        found.options["deliver"] = f"webhook:{to}"
        found.notes.append("Its webhook now gets Matins' signed body, which is not OpenClaw's.")
    elif mode == "none" or (not delivery and kind == "command"):
        return
    elif channel in ("", "last"):
        found.options["deliver"] = "home"
        found.needs += [f"It names the recipient {quoted(to)}, but no channel. Give it --deliver."] * bool(to)
        found.notes.append(
            "It answered wherever you last wrote to OpenClaw. Here it goes to the home channel."
        )
    else:
        address = re.sub(rf"^({re.escape(channel)}:)?(channel:|group:|room:)?", "", to).replace(
            ":topic:", ":"
        )
        if channel == "slack":  # which takes a user's id for the conversation with them
            address = address.removeprefix("user:")
        thread = "".join(texts(delivery.get("threadId")))
        thread = "" if channel == "telegram" and ":" in address else thread
        found.options["deliver"] = ":".join(filter(None, (channel, address, address and thread)))
