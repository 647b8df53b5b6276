"""Makes the store's jobs match a file. All of it is checked, and planned, before anything is changed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

from matins.client import Matins
from matins.client.definitions import Definer
from matins.client.jobs import new_job
from matins.client.pages import Pages
from matins.errors import ConflictError, InputError, NotFoundError
from matins.jobfiles.document import Document
from matins.jobfiles.entries import Described, described_in, source_of
from matins.jobfiles.export import fixed_schedule, written
from matins.model.base import quoted
from matins.model.ids import new_job_id
from matins.model.job import Definition
from matins.model.options import options
from matins.model.secrets import Masker, masked
from matins.model.values import joined_schedules
from matins.schedule.parse import MANUAL
from matins.store.job_records import StoredJob, UnreadableJob

_MOST_ERRORS = 20


@dataclass(slots=True)
class Step:
    id: str
    old: StoredJob | None
    new: Definition | None
    paused: bool | None = None
    notices: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        job = self.new or (self.old and self.old.definition)
        return (job and job.name) or self.id

    @property
    def action(self) -> Literal["add", "change", "remove", "keep"]:
        if self.old and self.new:
            return "change" if self.differences() else "keep"
        return "add" if self.new else "remove"

    def differences(self) -> dict[str, tuple[Any, Any]]:
        """By option, what it is and what it will be, as they may be shown."""
        was = self.old.definition if self.old else None
        before, after = (written(job) if job else {} for job in (was, self.new))
        found = {
            name: (_shown(was, name, before.get(name)), _shown(self.new, name, after.get(name)))
            for name in options()
            if before.get(name) != after.get(name)
        }
        state = self.old.record.state if self.old else "scheduled"
        if self.paused not in (None, state == "paused") and state != "completed":
            found["paused"] = (self.old and not self.paused, self.paused)
        return found


class Application:
    def __init__(self, client: Matins, document: Document, *, prune: bool) -> None:
        self._client, self._document, self._source = client, document, source_of(document)
        if prune and not self._source:
            raise InputError('To prune from standard input, name the file inside it: source = "NAME"')
        self._errors: list[str] = []
        self._ids: dict[str, list[str]] = {}  # by folded name, and by id
        self._all_names: set[str] = set()
        described = list(self._readable())
        self._now, self._jobs = client._now(), client._backend.store.jobs
        matched = list(self._matched(described))
        self.steps = list(self._planned(matched))
        if prune:
            self.steps += self._pruned({id for _, id, _ in matched})
        self._order = self._leaders_first({id: each for each, id, _ in matched})
        if self._errors:
            more = [f"… and {len(self._errors) - _MOST_ERRORS:,} more."] * (len(self._errors) > _MOST_ERRORS)
            self._errors.sort(
                key=lambda error: int(match[1]) if (match := re.search(r":(\d+): ", error)) else 0
            )
            raise InputError("\n".join([*self._errors[:_MOST_ERRORS], *more, "Nothing was changed."]))

    def carry_out(self) -> None:
        added = [
            new_job(step.id, step.new, bool(step.paused), self._now)
            for step in self.steps
            if step.new and not step.old
        ]
        self._jobs.add(added)
        for step in self._order:
            if step.old and step.new and (step.new != step.old.definition or step.differences()):
                self._replace(step, step.old, step.new)
        for step in self.steps:
            if not step.new:
                self._jobs.remove(step.id)

    def _replace(self, step: Step, old: StoredJob, new: Definition) -> None:
        pausing = step.paused if "paused" in step.differences() else None
        try:
            step.notices += self._client._rewrite(old.id, lambda *_: new, pausing, old.revision)
        except ConflictError:
            raise ConflictError(
                f"Someone changed {step.name} in the meantime, so the rest was not applied. Apply it again."
            ) from None

    @contextmanager
    def _checking(self, job: Described) -> Iterator[None]:
        try:
            yield
        except (InputError, NotFoundError) as error:
            keys = {key.replace("-", "_"): key for key in job.raw} if isinstance(job.raw, dict) else {}
            key = keys.get(error.field or "", "tz" if error.field == "timezone" else error.field or "")
            message = str(error)
            # What it quotes may be cut or respelled, and so escape the masker.
            if error.field in job.templates:
                template = quoted(job.templates[error.field]).replace("\\", "\\\\")
                message = re.sub(r"'[^']*'", template, message, count=1)
            self._errors.append(
                f"{self._document.where(*job.place, key)}: {Masker(job.secrets).everything(message)}"
            )

    def _readable(self) -> Iterator[Described]:
        values = self._document.values
        for job in described_in(self._document):
            with self._checking(job):
                self._all_names.add(str(job.raw.get("name")).casefold() if isinstance(job.raw, dict) else "")
                job.read(values.get("timezone") if isinstance(values, dict) else None)
                yield job

    def _matched(self, described: list[Described]) -> Iterator[tuple[Described, str, StoredJob | None]]:
        """Each job with its id, and its stored self if it has one."""
        named = self._jobs.named_each([str(job.options.get("name", "")).strip() for job in described])
        wanted = [[job.id] if job.id else ids for job, ids in zip(described, named, strict=True)]
        stored = {each.id: each for each in self._jobs.get_many([id for ids in wanted for id in ids])}
        by_id = {job.id for job in described}
        for job, ids in zip(described, wanted, strict=True):
            with self._checking(job):
                name = str(job.options.get("name", "")).strip().casefold()
                found = [stored[id] for id in ids if id in stored and (job.id or id not in by_id)]
                ours: list[StoredJob | UnreadableJob] = [
                    each
                    for each in found
                    if isinstance(each, StoredJob) and each.definition.source == self._source
                ]
                if len(found := ours or found) > 1:
                    raise InputError(
                        f"Several stored jobs have this name. Give it an id: {', '.join(ids)}.", field="name"
                    )
                old = next(iter(found), None)
                if isinstance(old, UnreadableJob):
                    raise InputError(f"The stored job {old.id} cannot be read. `matins status` says more.")
                id = old.id if old else job.id or new_job_id()
                if id in self._ids or (not job.id and set(self._ids.get(name, ())) - by_id):
                    raise InputError(
                        f"An earlier job is also {quoted(job.id or job.options['name'])}. Rename one.",
                        field="name",
                    )
                self._ids[id] = [id]
                self._ids.setdefault(name, []).extend([id] * (name != id))
                yield job, id, old

    def _find(self, job: str) -> str:
        if len(ids := self._ids.get(job.strip().casefold(), [])) > 1:
            raise InputError(f"Several jobs are named {quoted(job)}. Use one's id.")
        if not ids and job.strip().casefold() in self._all_names:
            return job  # its own error is reported, and this is no second one
        return ids[0] if ids else self._client._find(job).id

    def _planned(self, matched: list[tuple[Described, str, StoredJob | None]]) -> Iterator[Step]:
        for job, id, old in matched:
            with self._checking(job):
                definer = Definer(self._client._backend, self._now, self._find, self._document.path.parent)
                new = (
                    definer.edited(old.definition, self._changes(job, old.definition))
                    if old
                    else definer.new(job.options)
                )
                # Only a job that it made is ever its to prune.
                source = old.definition.source if old else self._source
                step = Step(
                    id, old, new.model_copy(update={"templates": job.templates, "source": source}), job.paused
                )
                if step.action != "keep":
                    foreign = f"It was made by {source or 'hand'}, and this file now overwrites it."
                    step.notices = definer.notices + [foreign] * (source != self._source)
                yield step

    @staticmethod
    def _changes(job: Described, old: Definition) -> dict[str, Any]:
        """An option that the file leaves out goes back to its default; but a job keeps its zone and its origin."""
        changes = dict.fromkeys(options().keys() - {"timezone", "origin"}) | job.options
        typed = joined_schedules(changes["schedule"]) or (MANUAL if changes["after"] else None)
        same = isinstance(typed, str) and typed.strip() in (old.schedule, fixed_schedule(old))
        changes["schedule"] = old.schedule if same else typed
        stored = written(old)
        return {name: value for name, value in changes.items() if value != stored.get(name)}

    def left_behind(self) -> list[Step]:
        """The jobs that this file made and no longer has, unless they are being pruned."""
        pages, planned = Pages(self._client), {step.id for step in self.steps}
        ids = pages.job_ids(source=self._source) if self._source else ()
        found = self._jobs.get_many([id for id in ids if id not in planned])
        return [Step(job.id, job, None) for job in found if isinstance(job, StoredJob)]

    def _pruned(self, kept: set[str]) -> list[Step]:
        steps = [step for step in self.left_behind() if step.id not in kept]
        gone = {step.id: step for step in steps}
        for step in steps:
            others = set(self._jobs.followers(step.id)) - kept - set(gone)
            step.notices = [f"Job {each} ran after it, and now will not." for each in sorted(others)]
        for step in self.steps:
            for leader in gone.keys() & {step.new.after, *step.new.context_from} if step.new else ():
                self._errors.append(
                    f"{self._document.path}: {step.name} needs {gone[leader].name}, which would be pruned."
                )
        return steps

    def _leaders_first(self, described: dict[str, Described]) -> list[Step]:
        """In that order, no edit on the way makes a cycle."""
        steps = {step.id: step for step in self.steps}
        leaders = {id: step.new.after for id, step in steps.items() if step.new}
        for leader in list(leaders.values()):
            while leader and leader not in leaders:
                stored = self._jobs.get(leader)
                leaders[leader] = stored.definition.after if isinstance(stored, StoredJob) else None
                leader = leaders[leader]
        try:
            order = TopologicalSorter(
                {id: [leader] if leader else [] for id, leader in leaders.items()}
            ).static_order()
            return [steps[id] for id in order if id in steps]
        except CycleError as error:
            with self._checking(next(described[id] for id in error.args[1] if id in described)):
                raise InputError(
                    "That makes a cycle: the job would run after itself.", field="after"
                ) from None
            return []


def _shown(job: Definition | None, name: str, value: Any) -> Any:
    template = job.templates.get(name, value) if job else None
    return masked(value | template if isinstance(value, dict) and isinstance(template, dict) else template)
