"""Jobs in the store."""

from collections.abc import Iterator, Sequence
from typing import Any

from matins.errors import InputError
from matins.model.queues import run_queue
from matins.schedule.plan import Gap
from matins.store.job_records import NewJob, StoredJob, UnreadableJob, encode_due, encode_gap, read_job
from matins.store.part import PAGE, Part, decoded, text

_BATCH, _BATCH_BYTES = 200, 1_000_000
_READ = 100  # a definition can be 100 kB


class Jobs(Part):
    def add(self, jobs: Sequence[NewJob]) -> None:
        batch, size = [], 0
        for number, job in enumerate(jobs, 1):
            batch.append(_encode(job))
            size += len(batch[-1]["definition"])
            if len(batch) == _BATCH or size > _BATCH_BYTES or number == len(jobs):
                self._call("add_jobs", jobs=batch)
                batch, size = [], 0

    def update(self, old: StoredJob, new: NewJob, gap: Gap | None = None, lift_hold: bool = False) -> bool:
        """False if the job was changed or fired since `old` was read."""
        answer = self._call(
            "update_job",
            job=_encode(new),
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
        self._until_done(lambda skip: self._call("remove_job", id=id, skip=skip))

    def get(self, id: str) -> StoredJob | UnreadableJob | None:
        return next(iter(self.get_many([id])), None)

    def get_many(self, job_ids: list[str]) -> list[StoredJob | UnreadableJob]:
        """Those of the jobs that exist."""
        pages = (job_ids[start : start + _READ] for start in range(0, len(job_ids), _READ))
        return [job for page in pages for job in self._page(page)]

    def existing(self, job_ids: list[str]) -> list[str]:
        with self._redis() as redis:
            pages = [job_ids[start : start + PAGE] for start in range(0, len(job_ids), PAGE)]
            scores = [score for page in pages for score in redis.zmscore(self._keys.jobs, page)]
        return [id for id, score in zip(job_ids, scores, strict=True) if score]

    def _page(self, job_ids: list[str]) -> list[StoredJob | UnreadableJob]:
        with self._redis() as redis:
            # A transaction, so that no edit falls between a definition and its revision.
            pipeline = redis.pipeline().hmget(self._keys.definitions, job_ids)
            for id in job_ids:
                pipeline.hgetall(self._keys.job + id)
            definitions, *hashes = pipeline.execute(raise_on_error=False)
        return [
            read_job(id, definition or b"", decoded(fields) if isinstance(fields, dict) else {})
            for id, definition, fields in zip(job_ids, definitions, hashes, strict=True)
            if definition or fields
        ]

    def all(self) -> Iterator[StoredJob | UnreadableJob]:
        """Oldest first."""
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

    def some_names(self, limit: int = 1000) -> list[str]:
        with self._redis() as redis:
            return [
                text(member).rpartition("\n")[0] for member in redis.zrange(self._keys.names, 0, limit - 1)
            ]

    def restore(self, job: StoredJob) -> None:
        self._call("restore_job", id=job.id, revision=job.revision)

    def set_aside(self, job: UnreadableJob) -> bool:
        """True for the one caller that should report it."""
        return bool(self._call("set_aside", id=job.id, revision=job.revision, reason=job.reason))


def _encode(job: NewJob) -> dict[str, Any]:
    name, after = job.definition.name, job.definition.after
    return {
        "id": job.id,
        "revision": job.revision,
        "definition": job.definition.model_dump_json(exclude_defaults=True),
        "name": name and name.casefold(),
        "queue": run_queue(job.definition.pool),
        "group": job.definition.concurrency_group,
        "source": job.definition.source,
        "request": job.request,
        "completed": job.completed or None,
        "state": job.state,
        "due": encode_due(job.due),
        "follows": {"id": after, "title": name, "overlap": job.definition.overlap} if after else None,
    }
