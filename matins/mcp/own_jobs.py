"""One caller's jobs. A caller is known by its origin, and sees only the jobs that it made."""

from matins.client import Matins
from matins.client.base import reference
from matins.client.pages import Pages, everything
from matins.errors import ForbiddenError, InputError, NotFoundError
from matins.model.base import quoted
from matins.model.entry import inbox_of
from matins.model.job import Job
from matins.model.run import Run
from matins.model.target import Target
from matins.store.job_records import StoredJob


class OwnJobs:
    def __init__(self, client: Matins, origin: Target, *, read_only: bool = False) -> None:
        self.client, self.origin, self._read_only = client, origin, read_only
        self.chat = inbox_of(origin).chat_id  # all threads of a chat are one caller
        self.source = f"mcp:{self.chat}"

    def changing(self) -> Matins:
        if self._read_only:
            raise ForbiddenError("This token can only read. Use one of the scope schedule.")
        return self.client

    def all(self) -> list[Job]:
        pages = Pages(self.client)
        found = everything(lambda window: pages.stored_jobs(window, source=self.source))
        return [self.client._record(stored) for stored in found]

    def id_of(self, job: str) -> str:
        jobs, typed = self.client._open().jobs, reference(job)
        found = jobs.get_many([typed.lower(), *jobs.named(typed, limit=1000)])
        ids = [
            each.id for each in found if isinstance(each, StoredJob) and each.definition.source == self.source
        ]
        if not ids:
            raise NotFoundError(f"You have no job {quoted(typed)}. list_jobs shows yours.")
        if len(ids) > 1:
            raise InputError(
                f"Several of your jobs are named {quoted(typed)}. Use one of these ids: {', '.join(ids)}."
            )
        return ids[0]

    def run(self, run_id: str) -> Run:
        try:
            run = self.client.get_run(run_id)
            self.id_of(run.job_id)
        except NotFoundError:
            raise NotFoundError(f"Your jobs have no run {quoted(run_id)}. list_runs shows theirs.") from None
        return run
