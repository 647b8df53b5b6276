"""How the installation is doing."""

from typing import Literal, NamedTuple

from pydantic import Field

from matins.core.model.base import Model
from matins.core.model.time import Moment

# The bounds of the histograms, in milliseconds.
BUCKETS = (10, 50, 250, 1000, 5000, 30_000, 120_000, 600_000, 3_600_000)

RoleKind = Literal["beat", "worker", "deliver"]


class Role(Model):
    """A live process."""

    kind: RoleKind
    host: str
    pid: int
    started_at: Moment
    format: int = Field(1, description="The newest format of the store that it reads.")
    pools: list[str] = []
    concurrency: int | None = None
    busy: int | None = Field(None, description="The slots that are taken.")
    idle_for: int = Field(0, description="Milliseconds since it last took work or was full.")
    stuck: bool = Field(False, description="It is alive, but leaves work waiting that it has room for.")


class Event(NamedTuple):
    type: str  # job, run, delivery, question or incident
    id: str
    job_id: str
    state: str
    tenant: str


class Counts(Model):
    jobs: int
    scheduled: int
    running: int
    waiting: int = Field(0, description="Runs that sleep or wait for an answer, and hold no worker.")
    questions: int = Field(0, description="Open questions.")
    waiting_for_group: int = Field(description="Runs that wait for a group's or a tenant's limit.")
    undelivered: int = Field(description="Entries that are still being tried.")
    dead: int
    inbox: int
    failing: int = Field(description="Jobs with an open incident.")


class Setback(Model):
    """What went wrong with a job that has no open incident."""

    job_id: str
    job_name: str | None
    run_id: str = Field(description="Empty if no run tells of it.")
    error: str
    at: Moment
    count: int = Field(description="How many of its kept runs failed or were missed. At least 1.")
    over: bool = Field(description="The job has succeeded since, or its incident was closed.")


class Status(Model):
    store: str
    embedded: bool
    namespace: str
    now: Moment
    next_run_at: Moment | None
    roles: list[Role]
    counts: Counts
    queued: dict[str, int] = Field(description="Runs that wait for a worker, by pool.")
    blocked: bool = Field(
        description="The store takes no new work, or the broker or the replicas are out of reach, so no run can start."
    )
    problems: list[str] = Field(description="What stops work from moving, each with its fix.")
    setbacks: list[Setback] = Field([], description="Of the last 24 hours: the latest of each job, up to 20.")
