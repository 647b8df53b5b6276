"""What an agent is handed, besides its attempt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from matins.core.model.incident import Incident
from matins.core.model.job import Definition, Job
from matins.core.model.run import Output, Run, RunState
from matins.core.model.stats import Stats
from matins.core.model.target import Target
from matins.delivery.compose import Composer
from matins.delivery.routing import Router
from matins.store.conversations import Conversations
from matins.store.memory import JobMemory


class Scheduler(Protocol):
    """The restricted client of one job's agent. It sees only the jobs that this agent made."""

    def add(self, options: Mapping[str, Any]) -> Job: ...
    def jobs(self) -> list[Job]: ...
    def change(self, job: str, changes: Mapping[str, Any]) -> Job: ...
    def remove(self, job: str) -> object: ...


class History(Protocol):
    """As much of the client as reads runs and incidents."""

    def stats(self, *, since: str) -> list[Stats]: ...
    def runs(self, job: str | None, *, state: RunState | None, since: str, limit: int) -> list[Run]: ...
    def output(self, run_id: str) -> Output: ...
    def incidents(self) -> list[Incident]: ...


@dataclass(frozen=True, slots=True)
class Dependencies:
    memory: JobMemory
    conversations: Conversations
    history_for: Callable[[str | None], History]  # by a job's tenant; the default one's jobs see all
    router: Router
    composer: Composer
    scheduler_for: Callable[
        [str, Definition, Target | None], Scheduler
    ]  # by a job's id, the job, and an origin
