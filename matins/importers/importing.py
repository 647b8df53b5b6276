"""Stores the jobs that were found. Whatever is lost or lacking on the way is a problem, with its place."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from matins.client import Matins
from matins.client.definitions import Definer
from matins.errors import InputError
from matins.importers.found import Found
from matins.model.base import Model, quoted, well_formed
from matins.model.ids import derive, is_job_id
from matins.model.job import ACTIONS, Definition, JobState
from matins.model.rule import IntervalRule, OnceRule
from matins.model.secrets import mask_urls
from matins.schedule.plan import next_due
from matins.store.job_records import NewJob, StoredJob, as_stored

_NO_CHATS = ("api_server", "cli", "local", "cron")  # origins that their own scheduler cannot send to either


class Problem(Model):
    where: str
    message: str


@dataclass(slots=True)
class Report:
    imported: list[StoredJob] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    already: list[str] = field(default_factory=list)  # the ids of those that an earlier import made


class Import:
    def __init__(self, client: Matins, source: str, on_progress: Callable[[], None]) -> None:
        self._client, self._source, self._on_progress = client, f"import:{source}", on_progress
        self._now, self._jobs = client._now(), client._backend.store.jobs
        self._ids: dict[str, str] = {}  # ours, by the source's
        self.report = Report()

    def run(self, found: list[Found], *, dry: bool) -> Report:
        new = []
        for job, id in list(self._placed(found)):
            self._on_progress()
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
        self.report.imported = [as_stored(job, self._now) for job in new]
        return self.report

    def _tell(self, job: Found, *messages: str) -> None:
        self.report.problems += [
            Problem(where=well_formed(job.where), message=mask_urls(well_formed(" ".join(each.split()))))
            for each in dict.fromkeys(messages)
        ]

    def _placed(self, found: list[Found]) -> Iterator[tuple[Found, str | None]]:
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
        stored = {
            each.id: each
            for each in self._jobs.get_many(self._jobs.existing([id for ids in choices for id in ids if id]))
        }
        taken: set[str] = set()
        for job, (own, derived) in zip(found, choices, strict=True):
            id, holder = own or derived, stored.get(own or "")
            if own in taken or (holder and not _same(holder, job)) or not own:
                id, holder = derived, stored.get(derived)
                job.notes += [f"Its id {quoted(job.id)} cannot be kept here, so it is now {id}."] * bool(
                    job.id
                )
            if not job.junk:
                taken.add(id)
                self._ids.setdefault(job.id or id, id)
                if holder:
                    self.report.already.append(id)
                    self._tell(job, *_differences(holder, job))
            yield job, None if holder else id

    def _drafted(self, found: Found, id: str) -> NewJob:
        options = found.options | {"source": self._source}
        if sources := options.get("context_from"):
            options["context_from"] = [
                each
                for each in sources
                if each == "self" or each in self._ids or (is_job_id(each) and self._jobs.get(each))
            ]
            if gone := set(sources) - set(options["context_from"]):
                found.notes.append(
                    f"It was given the output of {quoted(min(gone))}, which is not here; left out."
                )
        job = self._defined(found, options)
        if isinstance(job.rule, IntervalRule) and found.fires_at is not None:
            job = job.model_copy(
                update={"rule": IntervalRule(every=job.rule.every, since=found.fires_at - job.rule.every)}
            )
        spent = found.finished or (job.repeat is not None and found.completed >= job.repeat)
        due = None if spent else next_due(id, job, self._now)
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

    def _defined(self, found: Found, options: dict[str, object]) -> Definition:
        backend = self._client._backend
        definer = Definer(backend, self._now, lambda job: self._ids.get(job, job), lenient=True)
        try:
            job = definer.new(options)
        except InputError as error:
            # One option that means nothing here is no reason to lose the job; but it waits for its owner's look.
            if error.field in (None, "schedule", "timezone", *ACTIONS) or error.field not in options:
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
        if origin and (lacking := backend.router.lacks(origin)):
            found.needs.append(f"Nothing can be sent to its origin {origin.label} without {lacking}.")
            found.needs += [each for each in definer.lacking if not each.startswith("The origin")]
        else:
            found.needs += definer.lacking
            found.notes += [each for each in definer.notices if each not in definer.lacking]
        return job


def _differences(stored: object, found: Found) -> Iterator[str]:
    if isinstance(stored, StoredJob):
        names = ("schedule", "timezone", "env", "command", "prompt")
        if differing := [
            name
            for name in names
            if (getattr(stored.definition, name) or None) != (found.options.get(name) or None)
        ]:
            yield (
                f"It was imported before as {stored.id}, whose {' and '.join(differing)} differs and stays as it is. "
                "To import it afresh, remove that job."
            )


def _same(stored: object, found: Found) -> bool:
    """Whether the job that has this record's id is this record's, though either may have been edited since."""
    if not isinstance(stored, StoredJob):
        return True
    job = stored.definition
    same = any(
        getattr(job, name) and getattr(job, name) == found.options.get(name) for name in ("name", *ACTIONS)
    )
    return same or len(stored.id) >= 12  # so long an id is random, and no other's by chance
