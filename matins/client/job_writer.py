"""Adds and changes jobs, for every kind of caller."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from matins.client.arguments import reference
from matins.client.job_builder import JobBuilder
from matins.client.lookup import Lookup, refuse_hidden
from matins.client.search import When, moment_ahead
from matins.core.errors import ConflictError, InputError, MatinsError, NotFoundError
from matins.core.model.base import quoted
from matins.core.model.ids import derive, new_job_id
from matins.core.model.job import Definition, Job
from matins.core.model.target import Target
from matins.core.model.values import DEFAULT_TENANT
from matins.core.schedule.plan import next_due
from matins.core.settings.live import LiveSettings
from matins.delivery.routing import Router
from matins.runs.finishing import Finisher
from matins.store import Store
from matins.store.job_changes import plan_change
from matins.store.job_records import NewJob, StoredJob, as_stored

# A further check of a job as it is to be stored, given the job as it is now, if any, and the time.
Check = Callable[[Definition, StoredJob | None, int], None]

_MOST_FOLLOWERS = 100


class JobWriter:
    def __init__(
        self, store: Store, settings: LiveSettings, router: Router, lookup: Lookup, finisher: Finisher
    ) -> None:
        self._store, self._settings, self._router = store, settings, router
        self._lookup, self._finisher = lookup, finisher

    def builder(
        self,
        now: int,
        find: Callable[[str, str | None], str] | None = None,
        folder: Path = Path(),
        *,
        lenient: bool = False,
    ) -> JobBuilder:
        find = find or self._lookup.leader_id
        return JobBuilder(
            self._store, self._settings.current, self._router, now, find, folder, lenient=lenient
        )

    def add(
        self,
        options: Mapping[str, Any],
        key: str | None = None,
        origin: Target | None = None,
        *,
        check: Check | None = None,
        most_owned: int | None = None,
        token: str | None = None,
    ) -> Job:
        """A repeat of a request with a `key` gives the job that the first one made."""
        now, jobs = self._lookup.now(), self._store.jobs
        id = derive("job", key)[:12] if key else new_job_id()
        request = key and derive(json.dumps(options, sort_keys=True, default=str))
        notices: list[str] = []
        if not (key and jobs.exists(id)):
            new, notices = _draft(self.builder(now), id, options, now, origin)
            self.check_followers({id: new.definition.leaders})
            if check:
                check(new.definition, None, now)
            jobs.add([replace(new, request=request, token=token)], most_owned)
        stored = self._lookup.stored(id)
        if stored.request != request:
            raise ConflictError(
                "That idempotency key has made another job. Use a new key.", field="Idempotency-Key"
            )
        return self._lookup.record(stored).model_copy(update={"notices": notices + self._namesakes(stored)})

    def add_many(self, jobs: Iterable[Mapping[str, Any]], origin: Target | None) -> list[Job]:
        given, now, drafts = list(jobs), self._lookup.now(), []
        builder = self.builder(now)
        for number, options in enumerate(given, 1):
            try:
                drafts.append(_draft(builder.afresh(), new_job_id(), options, now, origin))
            except InputError as error:
                raise InputError(
                    f"Job {number}: {error}" if len(given) > 1 else str(error), field=error.field
                ) from None
        self.check_followers({job.id: job.definition.leaders for job, _ in drafts})
        self._store.jobs.add([job for job, _ in drafts])
        return [
            self._lookup.record(as_stored(job, now)).model_copy(update={"notices": notices})
            for job, notices in drafts
        ]

    def change(
        self,
        job: str,
        changes: Mapping[str, Any],
        revision: str | None = None,
        key: str | None = None,
        *,
        check: Check | None = None,
        until: When | None = None,
    ) -> Job:
        """A repeat of the job's latest change, with the same `key`, is no conflict. `until` ends a pause."""
        changes, id, builders = dict(changes), self._lookup.stored(job).id, []
        pausing = _paused(changes)

        def edited(old: StoredJob, now: int) -> Definition:
            builders.append(self.builder(now))
            new = builders[-1].edited(old.definition, changes)
            if new.leaders != old.definition.leaders:
                self.check_followers({id: new.leaders})
            if check:
                check(new, old, now)
            return new

        notices = self.rewrite(id, edited, pausing, revision, key and derive("revision", key), until)
        record = self._lookup.record(self._lookup.stored(id))
        return record.model_copy(update={"notices": (builders[-1].notices if builders else []) + notices})

    def rewrite(
        self,
        id: str,
        define: Callable[[StoredJob, int], Definition],
        pausing: bool | None,
        revision: str | None,
        new_revision: str | None = None,
        until: When | None = None,
    ) -> list[str]:
        """Returns what the caller should know of the job's new state."""
        # Compare-and-set: a beat or another editor may get in between, and then we read again.
        for _ in range(100):
            old, now = self._lookup.stored(id), self._lookup.now()
            refuse_hidden(old)
            if old.revision == new_revision:
                return []
            if revision not in (None, old.revision):
                raise ConflictError(f"Job {id} has been changed since you read it. Read it again first.")
            notices = self._write(old, define(old, now), pausing, now, new_revision, until)
            if notices is not None:
                return notices
        raise MatinsError(f"Job {id} keeps being changed by someone else. Try again.")

    def set_paused(self, jobs: Iterable[StoredJob], paused: bool, until: When | None = None) -> list[Job]:
        """Each in a script of its own, so that others' work goes on in between. One that has just gone is left out."""
        changed: list[Job] = []
        for page in iter(partial(_page_of, iter(jobs)), []):
            now = self._lookup.now()
            for old in page:
                if self._write(old, old.definition, paused, now, None, until) is None:
                    with suppress(NotFoundError):
                        self.rewrite(old.id, lambda latest, _: latest.definition, paused, None, None, until)
            changed += map(self._lookup.record, self._store.jobs.get_many([each.id for each in page]))
        return changed

    def clone(self, job: str, name: str, tenant: str | None) -> Job:
        old, now = self._lookup.stored(job), self._lookup.now()
        refuse_hidden(old)
        if not reference(name):
            raise InputError("name: give the copy a name.", field="name")
        other, _, rest = reference(name).partition("/")
        if rest and not self._store.tenant and other in self._store.rules.tenants_with_jobs():
            raise InputError(
                f"That reads as TENANT/NAME. Name the copy {rest}, with the tenant {other}.", field="name"
            )
        tenant = tenant or old.definition.tenant or DEFAULT_TENANT
        if self._store.jobs.named(reference(name), tenant):
            raise InputError(f"A job is already named {quoted(name)}. Choose another name.", field="name")
        builder = self.builder(now)
        copy = builder.edited(
            old.definition, {"name": name, "tenant": tenant, "source": None, "made_by": None}
        )
        self.check_followers({(id := new_job_id()): copy.leaders})
        self._store.jobs.add([new_job(id, copy, True, now)])
        return self._lookup.record(self._lookup.stored(id)).model_copy(update={"notices": builder.notices})

    def _write(
        self,
        old: StoredJob,
        new: Definition,
        pausing: bool | None,
        now: int,
        revision: str | None,
        until: When | None,
    ) -> list[str] | None:
        """None if someone got in between."""
        busy = bool(pausing) and self._store.runs.any_unfinished(old.id)
        ends = None if until is None else moment_ahead(until, now, new.timezone, "until")
        change = plan_change(old, new, pausing, now, busy=busy, until=ends)
        job = replace(change.job, revision=revision or change.job.revision)
        if not self._store.jobs.update(old, job, change.gap, change.lifts_hold):
            return None
        if change.drops_retries:
            self._finisher.drop_retries(old.id)
        return change.notices

    def check_followers(self, leaders: Mapping[str, Iterable[str]]) -> None:
        """`leaders` has each job that is about to be written or removed, with those that it will then follow."""
        planned = defaultdict(set)
        for id, its_own in leaders.items():
            for leader in its_own:
                planned[leader].add(id)
        for leader, followers in planned.items():
            stored = set(self._store.jobs.followers(leader))
            if (count := len((stored - leaders.keys()) | followers)) > max(_MOST_FOLLOWERS, len(stored)):
                raise InputError(
                    f"{count:,} jobs would run after the same one, and the limit is {_MOST_FOLLOWERS}. "
                    "Have some of them follow another.",
                    field="after",
                )

    def _namesakes(self, stored: StoredJob) -> list[str]:
        """A restricted caller learns nothing of jobs that are not its own."""
        name, owner, jobs = stored.record.name, stored.definition.owner, self._store.jobs
        others = (
            set(jobs.named(name, stored.record.tenant or DEFAULT_TENANT, 1000 if owner else 2)) - {stored.id}
            if name
            else set()
        )
        if others and owner:
            others.intersection_update(jobs.owned_by(owner))
        if not others:
            return []
        return [
            f"Another job is also named {name!r}, so commands will need their ids. "
            f"If this one replaces it: matins remove {min(others)}"
        ]


def _draft(
    builder: JobBuilder, id: str, options: Mapping[str, Any], now: int, origin: Target | None
) -> tuple[NewJob, list[str]]:
    if not isinstance(options, Mapping):
        raise InputError("A job is a mapping of options, such as {'schedule': '@daily', 'command': 'date'}.")
    fields = dict(options)
    paused = _paused(fields)
    return new_job(id, builder.new(fields, origin), bool(paused), now), builder.notices


def _page_of(jobs: Iterator[StoredJob]) -> list[StoredJob]:
    return list(islice(jobs, 100))


def new_job(id: str, job: Definition, paused: bool, now: int) -> NewJob:
    return NewJob(id, job, "paused" if paused else "scheduled", None if paused else next_due(id, job, now))


def _paused(options: dict[str, Any]) -> bool | None:
    paused = options.pop("paused", None)
    if paused is not None and not isinstance(paused, bool):
        raise InputError("paused: it should be true or false", field="paused")
    return paused
