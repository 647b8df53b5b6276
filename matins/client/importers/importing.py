"""Stores the jobs that were found. Whatever is lost or lacking on the way is a problem, with its place."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from matins.client.importers.foreign_job import ForeignJob
from matins.client.job_writer import JobWriter
from matins.client.lookup import JobWithRule, Lookup
from matins.core.errors import InputError
from matins.core.model.base import Model, quoted, well_formed
from matins.core.model.ids import derive, is_job_id
from matins.core.model.job import ACTIONS, Definition, JobState
from matins.core.model.rule import IntervalRule, OnceRule
from matins.core.model.secrets import mask_text
from matins.core.schedule.plan import next_due
from matins.core.schedule.timeline import with_each
from matins.core.settings.agent import Agent
from matins.core.settings.choice import split_model
from matins.delivery.routing import Router
from matins.store.job_records import NewJob, StoredJob, as_stored

_NO_CHATS = ("api_server", "cli", "local", "cron")  # origins that their own scheduler cannot send to either


class Problem(Model):
    where: str
    message: str


@dataclass(slots=True)
class Report:
    imported: list[JobWithRule] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    already: list[str] = field(default_factory=list)  # the ids of those that an earlier import made


class Import:
    def __init__(self, lookup: Lookup, writer: JobWriter, router: Router, agent: Agent, source: str) -> None:
        self._agent = agent
        self._writer, self._router, self._source = writer, router, f"import:{source}"
        self._now, self._jobs = lookup.now(), lookup.open().jobs
        self._ids: dict[str, str] = {}  # ours, by the source's
        self.report = Report()

    def run(
        self, found: list[ForeignJob], *, dry: bool, on_progress: Callable[[], None] = lambda: None
    ) -> Report:
        new = []
        for job, id in list(self._placed(found)):
            on_progress()
            try:
                if job.junk:
                    raise InputError(job.junk)
                if id:
                    new.append(self._drafted(job, id))
                    self._tell(job, *job.notes, *(f"Imported paused. {each}" for each in job.needs))
            except InputError as error:
                self._tell(job, f"Not imported. {error}")
        if not dry:
            self._jobs.add(new)
        self.report.imported = [
            JobWithRule(as_stored(job, self._now).record, job.definition.rule) for job in new
        ]
        return self.report

    def _tell(self, job: ForeignJob, *messages: str) -> None:
        self.report.problems += [
            Problem(where=well_formed(job.where), message=mask_text(well_formed(" ".join(each.split()))))
            for each in dict.fromkeys(messages)
        ]

    def _placed(self, found: list[ForeignJob]) -> Iterator[tuple[ForeignJob, str | None]]:
        """Each job with its id here: its own if that is free, else one derived from it. None if it is here already."""
        repeats: Counter[str] = Counter()
        choices = []
        for job in found:
            repeats[job.identity] += 1
            given = (job.id or "").lower()
            choices.append(
                (
                    given if is_job_id(given) else None,
                    derive(self._source, well_formed(job.identity), repeats[job.identity])[:12],
                )
            )
        present = set(self._jobs.existing([id for ids in choices for id in ids if id]))
        stored = {
            each.id: each for each in self._jobs.get_many(list(present))
        }  # but for those that cannot be read
        taken: set[str] = set()
        for job, (own, derived) in zip(found, choices, strict=True):
            id = own or derived
            if own in taken or (own in stored and not _same(stored[id], job)) or not own:
                id = derived
                job.notes += [f"Its id {quoted(job.id)} cannot be kept here, so it is now {id}."] * bool(
                    job.id
                )
            if not job.junk:
                taken.add(id)
                self._ids.setdefault(job.id or id, id)
                if id in present:
                    self.report.already.append(id)
                if id in stored:
                    self._tell(job, *_differences(stored[id], job))
                    if job.last_fired and job.enabled and stored[id].record.state == "paused":
                        self._tell(
                            job, f"It was imported before, and is paused. To go on: matins resume {id}"
                        )
            yield job, None if id in present else id

    def _drafted(self, found: ForeignJob, id: str) -> NewJob:
        options = found.options | {"source": self._source}
        if sources := options.get("context_from"):
            options["context_from"] = [
                each
                for each in sources
                if each == "self" or each in self._ids or (is_job_id(each) and self._jobs.exists(each))
            ]
            if gone := set(sources) - set(options["context_from"]):
                found.notes.append(
                    f"It was given the output of {quoted(min(gone))}, which is not here; left out."
                )
        job = self._defined(found, options)
        self._compare_models(found, job)
        if (fires_at := found.fires_at) is not None:
            phased = with_each(
                job.rule,
                IntervalRule,
                lambda each: IntervalRule(every=each.every, since=fires_at - each.every),
            )
            job = job.model_copy(update={"rule": phased})
        spent = found.finished or (job.repeat is not None and found.completed >= job.repeat)
        due = None if spent else next_due(id, job, min(found.last_fired or self._now, self._now))
        if isinstance(job.rule, OnceRule) and not (due or spent):
            found.notes.append(
                f"Its time has passed, and importing fires nothing. To run it now: matins run {id}"
            )
        if due is None:
            found.needs.clear()
        state: JobState = (
            "completed" if due is None else "scheduled" if found.enabled and not found.needs else "paused"
        )
        return NewJob(id, job, state, due if state == "scheduled" else None, completed=found.completed)

    def _compare_models(self, found: ForeignJob, job: Definition) -> None:
        """Another provider has other prices, and sees the job's data. So its owner is asked first."""
        if not (found.last_model and self._agent.model) or job.model:
            return
        provider, model = found.last_model
        if model != split_model(self._agent.model)[1]:
            both_own_servers = provider.startswith("custom") and self._agent.base_url
            (found.notes if both_own_servers else found.needs).append(
                f"It ran on {quoted(model)}, as its model_snapshot says, and here it gets {self._agent.model}. "
                "To keep its model, give it --model PROVIDER:MODEL."
            )

    def _defined(self, found: ForeignJob, options: dict[str, object]) -> Definition:
        builder = self._writer.builder(self._now, lambda job, _: self._ids.get(job, job), lenient=True)
        try:
            job = builder.new(options)
        except InputError as error:
            # One option that means nothing here is no reason to lose the job; but it waits for its owner's look.
            if (
                error.field in (None, "schedule", "timezone", "celery", *ACTIONS)
                or error.field not in options
            ):
                raise
            found.needs.append(f"Its {error.field} was left out, since it does not fit here: {error}")
            return self._defined(
                found, {name: value for name, value in options.items() if name != error.field}
            )
        origin = (
            job.origin
            if job.origin and job.origin.platform not in _NO_CHATS and "origin" in job.deliver
            else None
        )
        if origin and (lacking := self._router.lacks(origin)):
            found.needs.append(f"Nothing can be sent to its origin {origin.label} without {lacking}.")
            found.needs += [each for each in builder.lacking if not each.startswith("The origin")]
        else:
            found.needs += builder.lacking
            found.notes += [each for each in builder.notices if each not in builder.lacking]
        return job


def _differences(stored: StoredJob, found: ForeignJob) -> Iterator[str]:
    names = ("schedule", "timezone", "env", "command", "prompt", "task", "task_args", "args", "queue")
    if differing := [
        name
        for name in names
        if (getattr(stored.definition, name) or None) != (found.options.get(name) or None)
    ]:
        yield (
            f"It was imported before as {stored.id}, whose {' and '.join(differing)} differs and stays as it is. "
            "To import it afresh, remove that job."
        )


def _same(stored: StoredJob, found: ForeignJob) -> bool:
    """Whether the job that has this record's id is this record's, though either may have been edited since."""

    job = stored.definition
    same = any(
        getattr(job, name) and getattr(job, name) == found.options.get(name) for name in ("name", *ACTIONS)
    )
    return same or len(stored.id) >= 12  # so long an id is random, and no other's by chance
