"""Makes the store's jobs match a file. All of it is checked, and planned, before anything is changed."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

from matins.client.job_writer import JobWriter, new_job
from matins.client.jobfiles.document import Document
from matins.client.jobfiles.export import fixed_schedule, written
from matins.client.jobfiles.jobs import JobInFile, jobs_in, source_of
from matins.client.jobfiles.variables import mapped
from matins.client.lookup import Lookup
from matins.client.pages import Pages
from matins.core.errors import ConflictError, InputError, NotFoundError
from matins.core.model.base import quoted
from matins.core.model.ids import new_job_id
from matins.core.model.job import FOLLOWING, Definition
from matins.core.model.options import options
from matins.core.model.secrets import Masker, masked
from matins.core.model.values import DEFAULT_TENANT, joined_schedules
from matins.core.schedule.parse import MANUAL
from matins.store.job_records import NewJob, StoredJob

_MOST_ERRORS = 20
_MOST_TRIES = 50
_REFERENCES = (*FOLLOWING, "context_from")
_MODULE = "file:module "  # how the source of a job that `@job` declares begins


@dataclass
class JobChange:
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
    def tenant(self) -> str | None:
        job = self.new or (self.old and self.old.definition)
        return job.tenant if job else None

    @property
    def action(self) -> Literal["add", "change", "remove", "keep"]:
        if self.old and self.new:
            return "change" if self.differences else "keep"
        return "add" if self.new else "remove"

    @cached_property
    def differences(self) -> dict[str, tuple[Any, Any]]:
        """By option, what it is and what it will be, as they may be shown."""
        was = self.old.definition if self.old else None
        found = {} if was is self.new else _differences(was, self.new)
        state = self.old.progress.state if self.old else "scheduled"
        if self.paused not in (None, state == "paused") and state != "completed":
            found["paused"] = (self.old and not self.paused, self.paused)
        return found


class ApplyPlan:
    def __init__(
        self, lookup: Lookup, writer: JobWriter, pages: Pages, document: Document, *, prune: bool
    ) -> None:
        self._lookup, self._writer, self._pages = lookup, writer, pages
        self._document, self._source = document, source_of(document)
        if prune and not self._source:
            raise InputError('To prune from standard input, name the file inside it: source = "NAME"')
        self._errors: list[str] = []
        self._ids: dict[tuple[str, str], list[str]] = {}  # by folded name or by id, with the tenant
        self._taken: set[str] = set()
        self._all_names: set[str] = set()
        self._stored_ids: dict[tuple[str, str], list[str]] = {}  # by folded name and tenant
        described = list(self._readable())
        self._now, self._jobs = lookup.now(), lookup.open().jobs
        matched = list(self._matched(described))
        self.changes = list(self._planned(matched))
        self._is_pruned = False
        if prune:
            self.changes += self._pruned({id for _, id, _ in matched})
            self._is_pruned = True
        self._order = self._leaders_first({id: each for each, id, _ in matched})
        self._with_ids = {job.id for job in described}
        try:
            writer.check_followers(
                {change.id: change.new.leaders if change.new else () for change in self.changes}
            )
            self._jobs.check_room([each.new for each in self.changes if each.new and not each.old])
        except InputError as error:
            self._errors.append(f"{document.path}: {error}")
        if self._errors:
            more = [f"… and {len(self._errors) - _MOST_ERRORS:,} more."] * (len(self._errors) > _MOST_ERRORS)
            self._errors.sort(
                key=lambda error: int(match[1]) if (match := re.search(r":(\d+): ", error)) else 0
            )
            raise InputError("\n".join([*self._errors[:_MOST_ERRORS], *more, "Nothing was changed."]))

    def carry_out(self) -> None:
        """Raises ConflictError if someone got in between. What was done by then stands."""
        self._jobs.add([self._new(each, each.new) for each in self.changes if each.new and not each.old])
        for change in self._order:
            if change.old and change.new and (change.differences or _is_rewritten(change.old, change.new)):
                self._replace(change, change.old, change.new)
        for change in self.changes:
            if not change.new:
                self._jobs.remove(change.id, change.name)

    def _new(self, change: JobChange, job: Definition) -> NewJob:
        new = new_job(change.id, job, bool(change.paused), self._now)
        if change.id in self._with_ids or not job.name:
            return new
        name = job.name.casefold(), job.tenant or DEFAULT_TENANT
        return replace(new, namesakes=[*self._ids.get(name, ()), *self._stored_ids[name]])

    def _replace(self, change: JobChange, old: StoredJob, new: Definition) -> None:
        pausing = change.paused if "paused" in change.differences else None
        try:
            change.notices += self._writer.rewrite(old.id, lambda *_: new, pausing, old.revision)
        except ConflictError:
            raise ConflictError(
                f"Someone changed {change.name} in the meantime, so the rest was not applied. Apply it again."
            ) from None

    @contextmanager
    def _checking(self, job: JobInFile) -> Iterator[None]:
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

    def _readable(self) -> Iterator[JobInFile]:
        values = self._document.values
        for job in jobs_in(self._document):
            with self._checking(job):
                self._all_names.add(str(job.raw.get("name")).casefold() if isinstance(job.raw, dict) else "")
                job.read(values.get("timezone") if isinstance(values, dict) else None)
                yield job

    def _matched(self, described: list[JobInFile]) -> Iterator[tuple[JobInFile, str, StoredJob | None]]:
        """Each job with its id, and its stored self if it has one."""
        named = self._jobs.named_each([job.name for job in described])
        wanted = [[job.id] if job.id else ids for job, ids in zip(described, named, strict=True)]
        read = self._jobs.read([id for ids in wanted for id in ids])
        stored, unreadable = {each.id: each for each in read.readable}, {each.id for each in read.unreadable}
        by_id = {job.id for job in described}
        for job, ids in zip(described, wanted, strict=True):
            with self._checking(job):
                name = job.name
                self._stored_ids.setdefault(name, []).extend(ids)
                ids = [id for id in ids if job.id or id not in by_id]
                found = [stored[id] for id in ids if id in stored]
                ours = [each for each in found if each.definition.source == self._source]
                if not ours and (damaged := unreadable.intersection(ids)):
                    raise InputError(
                        f"The stored job {min(damaged)} cannot be read. `matins status` says more."
                    )
                if self._source and ours:  # any that it made twice are left behind, for --prune
                    ours = [min(ours, key=lambda each: (each.progress.created_at, each.id))]
                if len(found := ours or found) > 1:
                    raise InputError(
                        f"Several stored jobs have this name. Give it an id: {', '.join(ids)}.", field="name"
                    )
                old = next(iter(found), None)
                id = old.id if old else job.id or new_job_id()
                if id in self._taken or (not job.id and set(self._ids.get(name, ())) - by_id):
                    raise InputError(
                        f"An earlier job is also {quoted(job.id or job.options['name'])}. Rename one.",
                        field="name",
                    )
                self._taken.add(id)
                self._ids[id, name[1]] = [id]
                self._ids.setdefault(name, []).extend([id] * (name[0] != id))
                yield job, id, old

    def _find(self, job: str, tenant: str | None) -> str:
        if len(ids := self._ids.get((job.strip().casefold(), tenant or DEFAULT_TENANT), [])) > 1:
            raise InputError(f"Several jobs are named {quoted(job)}. Use one's id.")
        if not ids and self._errors and job.strip().casefold() in self._all_names:
            return job  # its own error is reported, and this is no second one
        return ids[0] if ids else self._lookup.leader_id(job, tenant)

    def _planned(self, matched: list[tuple[JobInFile, str, StoredJob | None]]) -> Iterator[JobChange]:
        builder = self._writer.builder(self._now, self._find, self._document.path.parent)
        for job, id, old in matched:
            with self._checking(job):
                builder = builder.afresh()
                if old is None:
                    new = builder.new(job.options)
                elif changes := self._changes(job, old.definition):
                    new = builder.edited(old.definition, changes)
                else:
                    new = old.definition
                # Only a job that it made is ever its to prune.
                source = old.definition.source if old else self._source
                if source != self._source and all(
                    str(each).startswith(_MODULE) for each in (source, self._source)
                ):
                    raise InputError(
                        f"The {str(source).removeprefix('file:')} has a job of this name too. Give one of them name=, "
                        f"or if the function has moved: matins remove {id}"
                    )
                if (new.templates, new.source) != (job.templates, source):
                    new = new.model_copy(update={"templates": job.templates, "source": source})
                change = JobChange(id, old, new, job.paused)
                if change.action != "keep":
                    foreign = f"It was made by {source or 'hand'}, and this file now overwrites it."
                    change.notices = builder.notices + [foreign] * (source != self._source)
                yield change

    @staticmethod
    def _changes(job: JobInFile, old: Definition) -> dict[str, Any]:
        """An option that the file leaves out goes back to its default; but a job keeps its zone and its origin."""
        stored = written(old)
        changes = dict.fromkeys(stored.keys() - {"timezone", "origin"}) | job.options
        typed = joined_schedules(changes.get("schedule")) or (
            MANUAL if any(map(changes.get, FOLLOWING)) else None
        )
        same = isinstance(typed, str) and (
            typed.strip() == old.schedule or typed.strip() == fixed_schedule(old)
        )
        changes["schedule"] = old.schedule if same else typed
        different = {name: value for name, value in changes.items() if value != stored.get(name)}
        return (
            different if same else different | {"repeat": changes.get("repeat")}
        )  # a new schedule may drop it

    def shown_differences(self, change: JobChange) -> dict[str, tuple[Any, Any]]:
        """Its differences for a person, to whom the jobs that it follows or reads are known by name."""
        return {
            name: mapped(list(values), lambda id, _: self._label(id)) if name in _REFERENCES else values
            for name, values in change.differences.items()
        }

    def _label(self, id: str) -> str:
        if id not in self._labels:
            self._labels[id] = (stored.record.name if (stored := self._jobs.get(id)) else None) or id
        return self._labels[id]

    @cached_property
    def _labels(self) -> dict[str, str]:
        return {"self": "self"} | {change.id: change.name for change in self.changes}

    def left_behind(self) -> list[JobChange]:
        """The jobs that this file made and no longer has, unless they are being pruned."""
        planned = {change.id for change in self.changes}
        ids = self._pages.job_ids(source=self._source) if self._source and not self._is_pruned else ()
        found = self._jobs.get_many([id for id in ids if id not in planned])
        return [JobChange(job.id, job, None) for job in found]

    def _pruned(self, kept: set[str]) -> list[JobChange]:
        changes = [change for change in self.left_behind() if change.id not in kept]
        gone = {change.id: change for change in changes}
        for change in changes:
            others = set(self._jobs.followers(change.id)) - kept - set(gone)
            change.notices = [f"Job {each} ran after it, and now will not." for each in sorted(others)]
        for change in self.changes:
            for leader in gone.keys() & {*change.new.leaders, *change.new.context_from} if change.new else ():
                self._errors.append(
                    f"{self._document.path}: {change.name} needs {gone[leader].name}, which would be pruned."
                )
        return changes

    def _leaders_first(self, described: dict[str, JobInFile]) -> list[JobChange]:
        """In that order, no edit on the way makes a cycle."""
        changes = {change.id: change for change in self.changes}
        leaders = {id: change.new.leaders for id, change in changes.items() if change.new}
        while unknown := {leader for each in leaders.values() for leader in each} - leaders.keys():
            leaders |= {
                id: stored.definition.leaders if (stored := self._jobs.get(id)) else {} for id in unknown
            }
        try:
            order = TopologicalSorter(leaders).static_order()
            return [changes[id] for id in order if id in changes]
        except CycleError as error:
            with self._checking(next(described[id] for id in error.args[1] if id in described)):
                raise InputError(
                    "That makes a cycle: the job would run after itself.", field="after"
                ) from None
            return []


def apply(plan: Callable[[], ApplyPlan]) -> ApplyPlan:
    """When someone gets in between, such as a second apply of the same file, it is planned again."""
    for _ in range(_MOST_TRIES - 1):
        with suppress(ConflictError):
            (planned := plan()).carry_out()
            return planned
    (planned := plan()).carry_out()
    return planned


def _is_rewritten(old: StoredJob, new: Definition) -> bool:
    return new is not old.definition and new != old.definition


def _differences(old: Definition | None, new: Definition | None) -> dict[str, tuple[Any, Any]]:
    before, after = (written(job) if job else {} for job in (old, new))
    names = {name for name in before | after if before.get(name) != after.get(name)}
    return {
        name: (_shown(old, name, before.get(name)), _shown(new, name, after.get(name)))
        for name in options()
        if name in names
    }


def _shown(job: Definition | None, name: str, value: Any) -> Any:
    template = job.templates.get(name, value) if job else None
    return masked(value | template if isinstance(value, dict) and isinstance(template, dict) else template)
