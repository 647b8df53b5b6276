"""Builds the entries of a run."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from matins.core import run_context
from matins.core.model import ids
from matins.core.model.entry import (
    INBOX,
    RULE,
    UNRESOLVED,
    Entry,
    Message,
    NewEntry,
    inbox_lane,
    inbox_of,
    kind_of,
    result_body,
)
from matins.core.model.job import Definition
from matins.core.model.question import Asking
from matins.core.model.run import FAILED, Result, Run, Unsent
from matins.core.model.secrets import mask_text
from matins.core.model.target import ChatPlace, Target
from matins.core.model.time import millis, moment, rfc3339
from matins.core.model.title import filled_title
from matins.core.settings.live import LiveSettings
from matins.core.settings.model import Delivery
from matins.core.tracing import traceparent
from matins.delivery import notices
from matins.delivery.platforms.base import Route
from matins.delivery.platforms.registry import Adapters
from matins.delivery.routing import Router

_MOST_OWN_TARGETS = 5


class Composer:
    def __init__(self, settings: LiveSettings, adapters: Adapters, router: Router) -> None:
        self._settings, self._adapters, self._router = settings, adapters, router

    @property
    def _delivery(self) -> Delivery:
        return self._settings.current.delivery

    def targets(self, job: Definition, typed: list[str] | None = None) -> list[Target]:
        """Where the job's results go. What does not resolve is kept as such, and never dropped in silence."""
        routing = self._router.route(typed or job.deliver, job.origin)
        unresolved = [Target(platform=UNRESOLVED, chat_id=text) for text in routing.refused]
        return [*routing.targets, *unresolved, *([inbox_of(job.origin)] if routing.nowhere else [])]

    def failure_targets(self, job: Definition) -> list[Target]:
        named = job.failure_target or self._delivery.failure_target
        return self.targets(job, named) if named else self.targets(job) or self.targets(job, ["home"])

    def variables(self, job: Definition, run: Run, target: Target | None) -> dict[str, str]:
        """What a run, or a send of its result, knows about itself."""
        values = {
            "MATINS_JOB_ID": run.job_id,
            "MATINS_JOB_NAME": job.name or run.job_id,
            "MATINS_TENANT": job.tenant or "",
            "MATINS_RUN_ID": run.id,
            "MATINS_ATTEMPT": str(run.attempt),
            "MATINS_SCHEDULED_FOR": rfc3339(run.scheduled_for),
        }
        if run.traceparent:
            values[traceparent.VARIABLE] = run.traceparent
        return run_context.completed(values | _place("DELIVER", target) | _place("ORIGIN", job.origin))

    def results(self, job: Definition, run: Run, result: Result) -> list[NewEntry]:
        if result.state != "ok" or result.is_silent:
            return []
        body = result_body(result.output)
        if result.session and result.session.warning:
            body += f"\n\nWarning from Matins: {result.session.warning}"
        entries = self.say(job, run, result, "run.finished", body, _chat_of(run) or self.targets(job))
        if not (result.files or result.left_out):
            return entries
        files = {"files": list(result.files), "footer": "\n".join(result.left_out)}
        return [replace(each, message=each.message.model_copy(update=files)) for each in entries]

    def question(
        self, job: Definition, run: Run, id: str, asking: Asking, *, reminder: bool = False
    ) -> list[NewEntry]:
        targets = self.targets(job, job.ask_target) if job.ask_target else _chat_of(run) or self.targets(job)
        body = notices.question(job.name or run.job_id, id, asking)
        # Each has the job's name in its own words, and no envelope.
        about = {"question_id": id, "reminder": reminder, "heading": ""}
        targets, which = (targets if not run.trial else []) or [inbox_of(job.origin)], f"{id} {reminder}"
        entries = self.say(job, run, Result("ok"), "run.question", body, targets, which)
        return [replace(each, message=each.message.model_copy(update=about)) for each in entries]

    def notice(
        self, job: Definition, run: Run, result: Result, type: str, body: str, which: str = ""
    ) -> list[NewEntry]:
        """As `say`, to the job's failure targets; or to the chat that waits for the run."""
        return self.say(job, run, result, type, body, _chat_of(run) or self.failure_targets(job), which)

    def say(
        self,
        job: Definition,
        run: Run,
        result: Result,
        type: str,
        body: str,
        targets: list[Target],
        which: str = "",
    ) -> list[NewEntry]:
        """One message of a run, for each target. `which` tells apart several of one type."""
        if not targets:
            return []
        name = job.name or run.job_id
        headline, heading = self._heading(job, run, result)
        notice = kind_of(type) not in ("result", "message")
        message = Message(
            type=type,
            target=inbox_of(None),
            title=name,
            headline=headline,
            heading=heading,
            in_reply_to=run.chat.message_id if run.chat and targets == _chat_of(run) else None,
            body=body,
            markdown=result.markdown and not notice,
            metadata={"cron": _cron(job, run, result)},
            context=self.variables(job, run, None),
            siblings=targets if any(each.platform == UNRESOLVED for each in targets) else [],
            failure_targets=[] if notice else self.failure_targets(job),
        )
        ladder = [millis(rung) for rung in (self._delivery.ladder if job.ladder is None else job.ladder)]
        return [self._entry(run.id, run.job_id, f"{type} {which}", message, each, ladder) for each in targets]

    def _heading(self, job: Definition, run: Run, result: Result) -> tuple[str | None, str]:
        """Its title, if it has one, and what goes before its body."""
        name, delivery = job.name or run.job_id, self._delivery
        template = job.title or (None if job.message else delivery.title)
        when = run.scheduled_for.astimezone(ZoneInfo(job.timezone))
        status = "failed" if result.state in FAILED else "ok"
        title = template and filled_title(template, name, when, status)
        by_default = bool(job.title) or (delivery.wrap_response and not job.message)
        if run.chat or not (by_default if job.wrap_response is None else job.wrap_response):
            return title, ""
        return (
            title,
            f"{title}\n\n" if title else f"Cronjob Response: {name}\n(job_id: {run.job_id})\n{RULE}\n\n",
        )

    def own_targets(self, jobs: Iterable[Definition]) -> list[Target]:
        """Who hears what is about no one job: whom the settings name, else whom these jobs tell of their failures."""
        for typed in (self._delivery.failure_target, ["home"]):
            if typed and (named := self._router.route(typed).targets):
                return named
        found = (each for job in jobs if not (job.owner or job.tenant) for each in self.failure_targets(job))
        sendable = dict.fromkeys(each for each in found if each.platform not in (INBOX, UNRESOLVED))
        return list(sendable)[:_MOST_OWN_TARGETS] or [inbox_of(None)]

    def own_notice(
        self, type: str, body: str, targets: list[Target], now: int, job_id: str = "", name: str | None = None
    ) -> list[NewEntry]:
        """Matins' own word, which belongs to no run."""
        name = name or job_id or "Matins"
        cron = {
            "job_id": job_id,
            "job_name": name,
            "run_id": "",
            "status": "error",
            "ran_at": rfc3339(moment(now)),
        }
        message = Message(
            type=type,
            target=inbox_of(None),
            title=name,
            heading="",
            body=body,
            metadata={"cron": cron},
            context=run_context.completed({}),
        )
        ladder = [millis(rung) for rung in self._delivery.ladder]
        return [
            self._entry("", "", f"{now} {body}", message, each, ladder) for each in dict.fromkeys(targets)
        ]

    def response(self, place: ChatPlace, body: str, which: str) -> NewEntry:
        """To what a person has written in a chat. Of several with the same `which`, one is sent."""
        message = Message(
            type="chat.response",
            target=place.target,
            title="Matins",
            heading="",
            body=body,
            metadata={"cron": {}},
            context=run_context.completed({}),
            in_reply_to=place.message_id,
        )
        return self._entry(
            "", "", which, message, place.target, [millis(rung) for rung in self._delivery.ladder]
        )

    def gave_up(self, entry: Entry, message: Message, answer: str) -> list[NewEntry]:
        """The notices to queue if this attempt at `entry` turns out to be its last."""
        notice = message.model_copy(
            update={
                "type": "delivery.dead",
                "body": notices.gave_up(entry, message, answer),
                "markdown": False,
                "failure_targets": [],
                "files": [],
                "footer": "",
            }
        )
        which = f"gave up {entry.id}"  # once, however often it is replayed
        ladder = [millis(rung) for rung in self._delivery.ladder]
        others = [target for target in message.failure_targets if target != message.target]
        return [self._entry(entry.run_id, entry.job_id, which, notice, target, ladder) for target in others]

    def _entry(
        self, run_id: str, job_id: str, which: str, message: Message, target: Target, ladder: list[int]
    ) -> NewEntry:
        adapter = self._adapters.get(target.platform)
        route = adapter.route(target, job_id) if adapter else Route(f"{target} {job_id}", target.platform)
        thread = {"thread_id": target.thread_id} if target.thread_id else {}
        addressed = {
            "target": target,
            "metadata": {**thread, "cron": message.metadata["cron"]},
            "context": message.context | _place("DELIVER", target),
        }
        return NewEntry(
            id=ids.entry_id(run_id, str(target), which),
            lane=inbox_lane(target) if target.platform == INBOX else ids.derive("lane", route.lane),
            endpoints=[ids.derive("gate", each) for each in (route.endpoint, route.host) if each],
            ladder=ladder,
            message=message.model_copy(update=addressed),
        )


def as_unsent(entry: NewEntry) -> Unsent:
    message = entry.message
    return Unsent(
        target=message.target.label,
        type=message.type,
        subject=message.subject,
        content=message.content[:4000],
        files=[each.label for each in message.files],
    )


def _chat_of(run: Run) -> list[Target]:
    return [run.chat.target] if run.chat else []


def _place(role: str, place: Target | None) -> dict[str, str]:
    return {f"MATINS_{role}_{name.upper()}": value or "" for name, value in place or ()}


def _cron(job: Definition, run: Run, result: Result) -> dict[str, Any]:
    cron = {
        "job_id": run.job_id,
        "job_name": job.name or run.job_id,
        "schedule": job.schedule,
        "deliver": [mask_text(text) for text in job.deliver],
        "origin": job.origin and job.origin.masked().model_dump(),
        "status": "error" if result.state in FAILED else "ok",
        "ran_at": rfc3339(run.started_at or run.scheduled_for),
        "run_id": run.id,
        "response_id": result.session and result.session.response_id,
        "session_id": result.session and result.session.session_id,
    }
    return {name: value for name, value in cron.items() if value is not None}
