"""Which jobs an action on many is for."""

from collections.abc import Iterator, Sequence

from matins.client.lookup import Lookup, refuse_hidden
from matins.core.errors import InputError
from matins.store.job_records import StoredJob
from matins.store.pages import JobFilter, each_page


def matching(lookup: Lookup, tags: Sequence[str] = ()) -> Iterator[StoredJob]:
    """Oldest first, and only those that can be read."""
    store = lookup.open()
    for ids in each_page(lambda window: store.pages.jobs(window, JobFilter(tags=tags))):
        yield from store.jobs.get_many(ids)


def selected(
    lookup: Lookup, jobs: Sequence[str], tags: Sequence[str], *, filtered: bool, all: bool
) -> list[StoredJob]:
    """Every name is looked up before anything is done. `filtered`: a tenant was named, and `lookup` is within it."""
    if jobs == [] and filtered and not (tags or all):  # as when a program's own search found nothing
        raise InputError(
            "The list of jobs is empty. To mean all of the tenant's, leave it out.", field="jobs"
        )
    jobs = [jobs] if isinstance(jobs, str) else list(jobs)
    if not (jobs or tags or filtered or all):
        raise InputError("Say which jobs: name some, or give a tag, a tenant, or all.")
    if jobs and (tags or all):
        raise InputError("Either name jobs, or give a tag or all; not both.")
    if not jobs:
        return list(matching(lookup, tags))
    found = {job.id: job for job in map(lookup.stored, jobs)}
    for job in found.values():
        refuse_hidden(job)
    return list(found.values())
