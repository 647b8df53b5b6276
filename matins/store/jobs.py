"""Jobs in the store."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from matins.core.errors import InputError
from matins.core.model.queues import run_queue
from matins.core.schedule.plan import Gap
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

_BATCH, _BATCH_BYTES = 200, 1_000_000
_READ = 100  # a definition can be 100 kB


class ReadJobs(NamedTuple):
    readable: list[StoredJob]
    unreadable: list[UnreadableJob]


class Jobs(Repository):
    def add(self, jobs: Sequence[NewJob], most_owned: int | None = None) -> None:
        """`most_owned` is how many jobs the restricted caller that adds them may have."""
        batch, size = [], 0
        for number, job in enumerate(jobs, 1):
            batch.append(_encode(job))
            size += len(batch[-1]["definition"])
            if len(batch) == _BATCH or size > _BATCH_BYTES or number == len(jobs):
                self._add(batch, most_owned)
                batch, size = [], 0

    def _add(self, batch: list[dict[str, Any]], most_owned: int | None) -> None:
        answer = self._call("jobs/add", jobs=batch, most_owned=most_owned)
        if answer == 0:
            raise InputError(f"You already have {most_owned} jobs. Remove one first.")
        if answer == -1:
            raise InputError(
                f"Your token already has {most_owned} jobs, in all of its chats together. "
                "Remove one first, or ask for a higher max_jobs under [callers]."
            )

    def update(self, old: StoredJob, new: NewJob, gap: Gap | None = None, lift_hold: bool = False) -> bool:
        """False if the job was changed or fired since `old` was read."""
        answer = self._call(
            "jobs/update",
            job=_encode(new, old),
            expected_revision=old.revision,
            expected_due=old.due,
            job_name=new.definition.name,
            gap=encode_gap(old.id, gap),
            lift_hold=lift_hold,
        )
        if answer == -1:
            raise InputError(
                "That would make a cycle: the job would run after itself. Choose another job for --after.",
                field="after",
            )
        return bool(answer)

    def remove(self, id: str) -> None:
        self._until_done(lambda skip: self._call("jobs/remove", id=id, skip=skip))

    def get(self, id: str) -> StoredJob | None:
        """None if it is gone, or cannot be read."""
        return next(iter(self.get_many([id])), None)

    def get_many(self, job_ids: list[str]) -> list[StoredJob]:
        return self.read(job_ids).readable

    def read(self, job_ids: list[str]) -> ReadJobs:
        """Those of the jobs that exist."""
        jobs = ReadJobs([], [])
        for start in range(0, len(job_ids), _READ):
            for id, definition, fields in self._records_of(job_ids[start : start + _READ]):
                try:
                    jobs.readable.append(read_job(id, definition, fields))
                except UNREADABLE as error:
                    jobs.unreadable.append(
                        UnreadableJob(id, fields.get("revision", ""), why_unreadable(error))
                    )
        return jobs

    def exists(self, id: str) -> bool:
        return bool(self.existing([id]))

    def existing(self, job_ids: list[str]) -> list[str]:
        with self._redis() as redis:
            pages = [job_ids[start : start + PAGE] for start in range(0, len(job_ids), PAGE)]
            scores = [score for page in pages for score in redis.zmscore(self._keys.jobs, page)]
        return [id for id, score in zip(job_ids, scores, strict=True) if score]

    def _records_of(self, job_ids: list[str]) -> list[tuple[str, bytes, Fields]]:
        with self._redis() as redis:
            # A transaction, so that no edit falls between a definition and its revision.
            pipeline = redis.pipeline().hmget(self._keys.definitions, job_ids)
            for id in job_ids:
                pipeline.hgetall(self._keys.job + id)
            definitions, *hashes = pipeline.execute(raise_on_error=False)
        return [
            (id, definition or b"", decoded(fields) if isinstance(fields, dict) else {})
            for id, definition, fields in zip(job_ids, definitions, hashes, strict=True)
            if definition or fields
        ]

    def all(self) -> Iterator[StoredJob]:
        """Those that can be read, oldest first."""
        for page in self._pages(self._keys.jobs, newest_first=False):
            yield from self.get_many(page)

    def named(self, name: str, limit: int = 20) -> list[str]:
        """The ids of the jobs with this name, in any letter case."""
        return self.named_each([name], limit)[0]

    def named_each(self, names: list[str], limit: int = 20) -> list[list[str]]:
        found = []
        with self._redis() as redis:
            pipeline = redis.pipeline(transaction=False)
            for start in range(0, len(names), PAGE):
                for name in names[start : start + PAGE]:
                    folded = name.casefold().encode(errors="replace")
                    pipeline.zrangebylex(
                        self._keys.names, b"[" + folded + b"\n", b"(" + folded + b"\v", 0, limit
                    )
                found += pipeline.execute()
        return [[text(member).rpartition("\n")[2] for member in members] for members in found]

    def followers(self, id: str) -> list[str]:
        with self._redis() as redis:
            return sorted(map(text, redis.smembers(self._keys.followers + id)))

    def owned_by(self, owner: str) -> list[str]:
        with self._redis() as redis:
            return sorted(map(text, redis.smembers(self._keys.owned + owner)))

    def some_names(self, limit: int = 1000) -> list[str]:
        with self._redis() as redis:
            return [
                text(member).rpartition("\n")[0] for member in redis.zrange(self._keys.names, 0, limit - 1)
            ]

    def reinstate(self, job: StoredJob) -> None:
        self._call("jobs/reinstate", id=job.id, revision=job.revision)

    def set_aside(self, job: UnreadableJob) -> bool:
        """True for the one caller that should report it."""
        return bool(self._call("jobs/set_aside", id=job.id, revision=job.revision, reason=job.reason))


def _encode(job: NewJob, old: StoredJob | None = None) -> dict[str, Any]:
    # Features that a later release found the job to need stay, like the fields that call for them.
    needs = {job.definition.action, *(set(old.needs) - {old.definition.action} if old else ())} - {"unknown"}
    name, after = job.definition.name, job.definition.after
    return {
        "id": job.id,
        "revision": job.revision,
        "definition": encode_definition(job.definition, old),
        "overlap": job.definition.overlap,
        "needs": " ".join(sorted(needs)),
        "owner": job.definition.owner,
        "name": name and name.casefold(),
        "queue": run_queue(job.definition.pool),
        "group": job.definition.concurrency_group,
        "source": job.definition.source,
        "request": job.request,
        "token": job.token,
        "completed": job.completed or None,
        "state": job.state,
        "due": encode_due(job.due),
        "follows": {"id": after, "title": name} if after else None,
    }
