"""How the installation is doing."""

from typing import Literal, NamedTuple

from pydantic import Field

from matins.model.base import Model
from matins.model.time import Moment

RoleKind = Literal["beat", "worker", "deliver"]


class Role(Model):
    """A live process."""

    kind: RoleKind
    host: str
    pid: int
    started_at: Moment
    pools: list[str] = []
    concurrency: int | None = None
    busy: int | None = Field(None, description="The slots that are taken.")
    idle_for: int = Field(0, description="Milliseconds since it last took work or was full.")
    stuck: bool = Field(False, description="It is alive, but leaves work waiting that it has room for.")


class Event(NamedTuple):
    type: str  # job, run, delivery or incident
    id: str
    job_id: str
    state: str


class Counts(Model):
    jobs: int
    scheduled: int
    running: int
    waiting_for_group: int = Field(description="Runs that wait for room in their concurrency group.")
    undelivered: int = Field(description="Entries that are still being tried.")
    dead: int
    inbox: int
    failing: int = Field(description="Jobs with an open incident.")


class Status(Model):
    store: str
    embedded: bool
    namespace: str
    now: Moment
    next_run_at: Moment | None
    roles: list[Role]
    counts: Counts
    queued: dict[str, int] = Field(description="Runs that wait for a worker, by pool.")
    blocked: bool = Field(description="The broker or the replicas are out of reach, so no run can start.")
    problems: list[str] = Field(description="What stops work from moving, each with its fix.")
