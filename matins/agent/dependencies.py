"""What an agent is handed, besides its attempt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from matins.core.model.job import Definition, Job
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


@dataclass(frozen=True, slots=True)
class Dependencies:
    memory: JobMemory
    conversations: Conversations
    router: Router
    composer: Composer
    scheduler_for: Callable[
        [str, Definition, Target | None], Scheduler
    ]  # by a job's id, the job, and an origin
