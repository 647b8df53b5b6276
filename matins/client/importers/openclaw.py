"""OpenClaw's `cron/jobs.json`, or what `openclaw cron list --json` prints."""

import re
import shlex

from matins.client.importers.crons import respell
from matins.client.importers.foreign_job import NO_TIMEOUT, ForeignJob, count, switch, text_of, texts
from matins.client.importers.record import Record, left_out
from matins.client.importers.schedule_text import kind_of_text
from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.model.time import format_duration, moment, rfc3339
from matins.core.schedule.times import parse_time
from matins.core.schedule.zones import local_zone_name

_AS_HERE = {"sessionTarget": "isolated", "wakeMode": "now", "deleteAfterRun": False}
# `read` is missing, since our toolset would let the job write as well.
_TOOLS = {
    "web": "web_fetch group:web",
    "search": "web_search",
    "files": "write edit apply_patch group:fs",
    "shell": "exec bash group:runtime",
    "send_message": "message group:messaging",
    "schedule": "cron",
    "notes": "memory_search memory_get group:memory",
}
_TOOLSET_OF = {tool: toolset for toolset, tools in _TOOLS.items() for tool in tools.split()}
_REMINDER = re.compile(r"\W*(reminder\b|⏰)", re.IGNORECASE)
_LATEST = 221_000_000_000_000  # about the year 9000


class OpenClaw:
    def __init__(self, zone: str | None) -> None:
        self._zone = zone

    def read(self, record: Record, found: ForeignJob) -> None:
        record.pass_over("createdAtMs", "updatedAtMs", "state")
        record.pass_over(*(name for name, value in _AS_HERE.items() if record.values.get(name) == value))
        found.enabled = switch(record.get("enabled", True))
        found.options |= {name: record.get(name) for name in ("name", "description")}
        self._timing(record, found)
        _action(record.table("payload"), found)
        _targets(record, found)

    def _timing(self, record: Record, found: ForeignJob) -> None:
        schedule, state = _schedule(record, found), record.get("state")
        state = state if isinstance(state, dict) else {}
        own_zone = schedule.first("tz", "timezone") or record.first("tz", "timezone")
        found.options["timezone"] = own_zone or self._zone or local_zone_name()
        kind = schedule.get("kind")
        if kind == "at":
            given = schedule.first("at", "atMs")
            at = min(count(given), _LATEST) if count(given) > 10**11 else parse_time(str(given), "UTC")
            found.options["schedule"] = rfc3339(moment(at))
            found.finished = count(state.get("lastRunAtMs")) >= at
        elif kind in ("every", "other"):
            found.options["schedule"] = (
                f"every {format_duration(count(schedule.get('everyMs')))}"
                if kind == "every"
                else text_of(schedule.get("text"))
            )
            anchors = (schedule.get("anchorMs"), state.get("nextRunAtMs"), record.get("createdAtMs"))
            found.fires_at = next((min(count(each), _LATEST) for each in anchors if each is not None), None)
        elif kind == "cron":
            found.options["schedule"], warnings = respell(
                str(schedule.first("expr", "cron")), seconds_first=True, always_or=True
            )
            found.notes += warnings
            if stagger := count(schedule.get("staggerMs")):
                found.options["jitter"] = format_duration(stagger)
        else:
            raise InputError(f"Its schedule's kind is {quoted(kind)}, and not at, every or cron.")


def _schedule(record: Record, found: ForeignJob) -> Record:
    if isinstance(text := record.get("schedule"), str):
        kind, text = kind_of_text(text, found)
        return Record({"kind": "at" if kind == "time" else kind, "at": text, "expr": text, "text": text})
    return record.table("schedule")


def _action(payload: Record, found: ForeignJob) -> None:
    kind, seconds = payload.get("kind"), payload.get("timeoutSeconds")
    if seconds is not None:
        found.options["timeout"] = NO_TIMEOUT if seconds in (0, "0") else f"{seconds}s"
    if kind == "command":
        _command(payload, found)
    elif kind == "systemEvent" and _REMINDER.match(text := text_of(payload.first("message", "text"))):
        found.options["message"] = text
        found.notes.append("It is a reminder, so its text is sent as it is, with no model.")
    elif kind in ("agentTurn", "systemEvent"):
        found.options["prompt"] = payload.first("message", "text")
        _model(payload, found)
        _tools(payload, found)
    else:
        raise InputError(f"Its payload's kind is {quoted(kind)}, and not agentTurn, systemEvent or command.")


def _command(payload: Record, found: ForeignJob) -> None:
    if not isinstance(argv := payload.get("argv"), list):
        raise InputError("Its argv is not a list.")
    given = payload.get("input")
    fed = "" if given in (None, "") else f"printf %s {shlex.quote(str(given))} | "
    found.options |= {
        "command": fed + shlex.join(map(str, argv)),
        "workdir": payload.get("cwd"),
        "env": payload.get("env"),
    }


def _model(payload: Record, found: ForeignJob) -> None:
    thinking = payload.get("thinking")
    if thinking in ("off", "minimal", "low", "medium", "high", "xhigh", "max"):
        found.options["reasoning_effort"] = "none" if thinking == "off" else thinking
    elif thinking not in (None, ""):
        found.notes += left_out([f"thinking {quoted(thinking)}"])
    if model := text_of(payload.get("model")):
        provider, slash, name = model.partition("/")
        found.options["model"] = f"{provider}:{name}" if slash else model
        if slash:
            found.check_provider(provider)
        else:
            found.needs.append(
                f"Its model {quoted(model)} is an alias of OpenClaw's. Give it --model PROVIDER:MODEL."
            )


def _tools(payload: Record, found: ForeignJob) -> None:
    if (allowed := payload.get("toolsAllow")) is None or "*" in (tools := texts(allowed)):
        return
    toolsets = list(dict.fromkeys(_TOOLSET_OF[tool] for tool in tools if tool in _TOOLSET_OF))
    found.options["toolsets"] = toolsets or ["none"]
    lacking = [
        tool for tool in tools if tool not in _TOOLSET_OF and (tool != "read" or "files" not in toolsets)
    ]
    found.notes += left_out([f"the tool {tool[:40]}" for tool in lacking])


def _targets(record: Record, found: ForeignJob) -> None:
    delivery, payload = record.table("delivery"), record.table("payload")
    if delivery.values:
        found.options["deliver"] = _target(delivery, found)
    elif switch(payload.get("deliver", True)):  # old files have it in the payload
        found.options["deliver"] = _target(payload, found)
    for holder in (record, delivery):
        if (failure := holder.table("failureDestination")).values:
            place = _target(failure, found, delivery.values.get("channel"))
            found.options["failure_target"] = place or "local"


def _target(place: Record, found: ForeignJob, usual_channel: object = None) -> str | None:
    if (mode := text_of(place.get("mode"))) == "none":
        return None
    if mode not in ("", "announce", "deliver", "webhook"):
        found.needs.append(f"Matins does not know its delivery mode {quoted(mode)}. Check its --deliver.")
    to = text_of(place.get("to"))
    if mode == "webhook":
        found.notes.append("Its webhook now gets Matins' signed body, which is not OpenClaw's.")
        return f"webhook:{to}"
    channel = text_of(place.get("channel"))
    if channel in ("", "last") and (named := re.match(r"(telegram|slack|discord|matrix):", to)):
        channel = named[1]
    if (channel := channel or text_of(usual_channel)) in ("", "last"):
        found.needs += [f"It names the recipient {quoted(to)}, but no channel. Give it --deliver."] * bool(to)
        found.notes.append(
            "It answered wherever you last wrote to OpenClaw. Here it goes to the home channel."
        )
        return "home"
    address = re.sub(rf"^({re.escape(channel)}:)?(channel:|group:|room:)?", "", to).replace(":topic:", ":")
    if channel == "slack":  # which takes a user's id for the conversation with them
        address = address.removeprefix("user:")
    thread = text_of(place.get("threadId"))
    thread = "" if channel == "telegram" and ":" in address else thread
    return ":".join(filter(None, (channel, address, address and thread)))
