"""Jobs in the store."""

import json
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from matins.core.errors import ConflictError, InputError
from matins.core.model.audit import Changes, changes_between, job_changes
from matins.core.model.base import well_formed
from matins.core.model.job import Definition
from matins.core.model.queues import run_queue
from matins.core.model.rule import ManualRule
from matins.core.model.time import millis, moment, rfc3339
from matins.core.model.values import DEFAULT_TENANT
from matins.core.schedule.plan import Gap
from matins.core.tracing import traceparent
from matins.store.connection_cache import Meanwhile
from matins.store.job_records import (
    UNREADABLE,
    NewJob,
    StoredJob,
    UnreadableJob,
    encode_definition,
    encode_due,
    encode_gap,
    read_job,
    why_unreadable,
)
from matins.store.repository import PAGE, Fields, Repository, decoded, text
from matins.store.rewriting import dumps
from matins.store.rules import Rules

_TIMING = ("rule", "timezone", "repeat")  # the rule holds the start, the end and the quiet hours
_BATCH, _BATCH_BYTES = 200, 1_000_000
_READ = 100  # a definition can be 100 kB


class ReadJobs(NamedTuple):
    readable: list[StoredJob]
    unreadable: list[UnreadableJob]


class NewCall(NamedTuple):
    id: str
    args: str | None  # as JSON
    at: int | None
    delay: int | None
    keyed: bool


class Jobs(Repository):
    def add(self, jobs: Sequence[NewJob], most_owned: int | None = None) -> None:
        """`most_owned` is how many jobs the restricted caller that adds them may have."""
        if len(jobs) > 1:  # or the first batches would be stored before one is refused
            self.check_room([job.definition for job in jobs])
        batches = _batches(jobs)
        batch = next(batches, None)
        while batch:  # each is encoded while the store takes the one before it
            following = cache(partial(next, batches, None))
            self._add(batch, most_owned, following)
            batch = following()

    def check_room(self, jobs: Sequence[Definition]) -> None:
        """Whether their tenants may have these too."""
        more = Counter(job.tenant or DEFAULT_TENANT for job in jobs)
        if full := self._call("jobs/check_room", more=dict(more)):
            raise self._no_room(text(full))

    def _add(self, batch: list[dict[str, Any]], most_owned: int | None, meanwhile: Meanwhile) -> None:
        answer = self._call("jobs/add", (), meanwhile, jobs=batch, most_owned=most_owned)
        if isinstance(answer, list):
            raise self._no_room(text(answer[0]))
        if answer == 0:
            raise InputError(f"You already have {most_owned} jobs. Remove one first.")
        if answer == -2:
            raise ConflictError("Someone added a job of the same name in the meantime. Try again.")
        if answer == -1:
            raise InputError(
                f"Your token already has {most_owned} jobs, in all of its chats together. "
                "Remove one first, or ask for a higher max_jobs under [callers]."
            )

    def update(self, old: StoredJob, new: NewJob, gap: Gap | None = None, lift_hold: bool = False) -> bool:
        """False if the job was changed or fired since `old` was read."""
        changes = _changes(new, old)
        only_pauses = changes.keys() <= {"paused", "paused_until"}
        answer = self._call(
            "jobs/update",
            job=_encode(new, old, changes),
            action=("edit" if not only_pauses else "pause" if new.state == "paused" else "resume")
            if changes
            else None,
            expected_revision=old.revision,
            expected_due=old.due,
            gap=encode_gap(old.id, gap),
            lift_hold=lift_hold,
            retimed=any(getattr(old.definition, name) != getattr(new.definition, name) for name in _TIMING),
        )
        if isinstance(answer, list):
            raise self._no_room(text(answer[0]))
        if answer == -2:
            raise InputError(
                "Other jobs run after this one, and no job follows another tenant's. Change their --after first.",
                field="tenant",
            )
        if answer == 2 or new.definition.tenant != old.definition.tenant:
            self.finish_moves()
        if answer == -1:
            raise InputError(
                "That would make a cycle: the job would run after itself. Choose another job for --after.",
                field="after",
            )
        return bool(answer)

    def finish_moves(self) -> None:
        """Have runs follow their jobs to a new tenant, pool, group or priority."""
        while self._call("jobs/move"):
            pass

    def _no_room(self, tenant: str) -> InputError:
        most = Rules(self._scripts).of_tenant(tenant).max_jobs
        return InputError(
            f"The tenant {tenant} may have {most} jobs, and would have more. Remove some, or raise that limit."
        )

    def to_resume(self, limit: int) -> tuple[list[StoredJob], int | None]:
        """The jobs whose pause is over, and the time until the next one's is."""
        ids, wait, now = self._call("jobs/to_resume", limit=limit)
        jobs = self.get_many(list(map(text, ids)))  # of which someone may just have changed the pause
        return [job for job in jobs if job.resume_at and job.resume_at <= now], None if wait < 0 else wait

    def remove(self, id: str, name: str | None = None) -> None:
        self._until_done(lambda skip: self._call("jobs/remove", id=id, job_name=name, skip=skip))

    def remove_unused_hidden(self) -> bool:
        """True if there may be more."""
        unused, more = self._call("jobs/unused_hidden")
        for id in unused:
            self._call("jobs/remove", id=text(id), skip=0, if_unused=True)
        return bool(more)

    def enqueue(self, job: NewJob, call: NewCall) -> tuple[int, bool] | None:
        """When it is due, and whether it waits for that. None if the run exists already."""
        send = partial(
            self._call,
            "runs/enqueue",
            job_id=job.id,
            job_name=job.definition.name,
            traceparent=traceparent.of_caller(),
            **call._asdict(),
        )
        if (answer := send()) == b"no job":
            answer = send(job=_encode(job))
        return None if answer == b"known" else (answer[0], bool(answer[1]))

    def get(self, id: str) -> StoredJob | None:
        """None if it is gone, or cannot be read."""
        return next(iter(self.get_many([id])), None)

    def get_many(self, job_ids: list[str]) -> list[StoredJob]:
        return self.read(job_ids).readable

    def read(self, job_ids: list[str]) -> ReadJobs:
        """Those of the jobs that exist."""
        jobs = ReadJobs([], [])
        rows: deque[tuple[str, bytes, Fields]] = deque()

        def decode() -> None:
            while rows:
                id, definition, fields = rows.popleft()
                try:
                    jobs.readable.append(read_job(id, definition, fields))
                except UNREADABLE as error:
                    jobs.unreadable.append(
                        UnreadableJob(id, fields.get("revision", ""), why_unreadable(error))
                    )

        for start in range(0, len(job_ids), _READ):
            rows += self._records_of(job_ids[start : start + _READ], meanwhile=decode)
        decode()
        return jobs

    def exists(self, id: str) -> bool:
        return bool(self.existing([id]))

    def existing(self, job_ids: list[str]) -> list[str]:
        pages = [job_ids[start : start + PAGE] for start in range(0, len(job_ids), PAGE)]
        scores = [score for page in pages for score in self._read("ZMSCORE", self._keys.jobs, *page)]
        return self._ours([id for id, score in zip(job_ids, scores, strict=True) if score], str)

    def _records_of(self, job_ids: list[str], meanwhile: Meanwhile = None) -> list[tuple[str, bytes, Fields]]:
        job_ids = self._ours(job_ids, str)
        rows = zip(job_ids, self._call("reads/jobs", (), meanwhile, ids=job_ids), strict=True)
        return [
            (id, definition, decoded(fields)) for id, (definition, fields) in rows if definition or fields
        ]

    def all(self) -> Iterator[StoredJob]:
        """Those that can be read, oldest first."""
        for page in self._pages(self._keys.jobs, newest_first=False):
            yield from self.get_many(page)

    def named(self, name: str, tenant: str | None = None, limit: int = 20) -> list[str]:
        """The ids of the jobs with this name, in any letter case: one tenant's, or all that can be seen."""
        return self.named_each([(name, tenant)], limit)[0]

    def hidden(self) -> list[StoredJob]:
        with self._redis() as redis:
            return self.get_many(
                list({text(id) for id, _ in redis.zscan_iter(self._keys.hidden_jobs, count=PAGE)})
            )

    def hidden_named(self, name: str) -> list[str]:
        """Among the first thousand hidden jobs."""
        spelled = json.dumps(well_formed(name), ensure_ascii=False)
        ids = list(map(text, self._call("reads/hidden_jobs", text=spelled)))
        return [job.id for job in self.get_many(ids) if job.definition.name == name]

    def named_each(self, names: Sequence[tuple[str, str | None]], limit: int = 20) -> list[list[str]]:
        folded = [
            {"name": name.casefold(), "tenant": self._scripts.tenant or tenant} for name, tenant in names
        ]
        pages = [folded[start : start + PAGE] for start in range(0, len(folded), PAGE)]
        found = [members for page in pages for members in self._call("reads/named", names=page, limit=limit)]
        return [list(map(id_in, members)) for members in found]

    def followers(self, id: str) -> list[str]:
        return self._members(self._keys.followers + id)

    def owned_by(self, owner: str) -> list[str]:
        return self._ours(self._members(self._keys.owned + owner), str)

    def with_backlog(self, most: int) -> list[StoredJob]:
        """Some of those that have many undelivered entries."""
        return self.get_many(sorted(map(text, self._read("HRANDFIELD", self._keys.backlogs, most))))

    def some_names(self, limit: int = 1000) -> list[str]:
        members = self._read(
            "ZRANGEBYLEX", self._keys.names, "[ ", "+", "LIMIT", 0, limit
        )  # after the labels
        return [text(member).rpartition("\n")[0] for member in self._ours(members, id_in)]

    def remains_of(self, id: str) -> Definition:
        """Of a job that cannot be read: as much as can be of its name and of whom it tells."""
        remains = Definition.model_validate(
            {"schedule": "", "timezone": "UTC", "rule": ManualRule(manual=True)}
        )
        for _, encoded, _ in self._records_of([id]):
            for name in ("name", "deliver", "failure_target", "origin", "ladder", "wrap_response"):
                with suppress(ValueError, LookupError, TypeError, RecursionError):
                    known = remains.model_dump(mode="json") | {name: json.loads(encoded)[name]}
                    remains = Definition.model_validate_json(json.dumps(known))
        return remains

    def reinstate(self, job: StoredJob) -> None:
        self._call("jobs/reinstate", id=job.id, revision=job.revision)

    def set_aside(self, job: UnreadableJob) -> bool:
        """True for the one caller that should report it."""
        return bool(self._call("jobs/set_aside", id=job.id, revision=job.revision, reason=job.reason))


def id_in(member: bytes) -> str:
    """Of the index of names."""
    return text(member.split()[-1])


def _changes(job: NewJob, old: StoredJob | None) -> Changes:
    def pause(state: str, until: int | None) -> dict[str, object]:
        return {"paused": state == "paused", "paused_until": until and rfc3339(moment(until))}

    before = pause(old.record.state, old.resume_at) if old else pause("scheduled", None)
    after = pause(job.state, job.resume_at)
    return job_changes(old.definition if old else None, job.definition) | changes_between(before, after)


def _batches(jobs: Sequence[NewJob]) -> Iterator[list[dict[str, Any]]]:
    batch, size = [], 0
    for number, job in enumerate(jobs, 1):
        batch.append(_encode(job))
        size += len(batch[-1]["definition"])
        if len(batch) == _BATCH or size > _BATCH_BYTES or number == len(jobs):
            yield batch
            batch, size = [], 0


def _encode(job: NewJob, old: StoredJob | None = None, changes: Changes | None = None) -> dict[str, Any]:
    # Features that a later release found the job to need stay, like the fields that call for them.
    needs = job.definition.features | (set(old.needs) - old.definition.features if old else set())
    name, leaders = job.definition.name, job.definition.leaders
    follows = " ".join(id if outcome == "ok" else f"{id}:{outcome}" for id, outcome in leaders.items())
    wait = millis(job.definition.after_wait) if len(leaders) > 1 else None
    return {
        "id": job.id,
        "revision": job.revision,
        "definition": encode_definition(job.definition, old),
        "overlap": job.definition.overlap,
        "needs": " ".join(sorted(needs)),
        "owner": job.definition.owner,
        "name": name and name.casefold(),
        "title": name,
        "label": None if name else job.definition.label.casefold(),
        "tags": " ".join(job.definition.tags) or None,
        "tenant": job.definition.tenant,
        "priority": None if job.definition.priority == "normal" else job.definition.priority,
        "resume_at": job.resume_at,
        "changes": dumps(_changes(job, old) if changes is None else changes),
        "queue": run_queue(job.definition.pool),
        "group": "\n".join(job.definition.groups) or None,
        "source": job.definition.source,
        "max_skips": job.definition.max_skips,
        "stale_after": job.definition.stale_after and millis(job.definition.stale_after),
        "request": job.request,
        "token": job.token,
        "namesakes": job.namesakes and dict.fromkeys(job.namesakes, True),
        "completed": job.completed or None,
        "state": job.state,
        "due": encode_due(job.due),
        "follows": {"leaders": follows, "title": name, "wait": wait} if leaders else None,
    }
