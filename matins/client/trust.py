"""The trust rule. A model may set a job's schedule, prompt, name and configured destinations, and nothing else."""

from collections.abc import Iterable, Mapping
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

from matins.backend import Backend
from matins.errors import InputError
from matins.model.job import LIMITS, PINS, Definition, Job
from matins.model.target import Target
from matins.model.time import MINUTE
from matins.model.values import granted, is_powerful
from matins.schedule.parse import parse_schedule
from matins.schedule.timeline import occurrences, timeline

if TYPE_CHECKING:
    from matins.client import Matins

_ALLOWED = {"schedule", "prompt", "name", "deliver", "paused"}
_SHORTEST = 5 * MINUTE


def known_names(backend: Backend) -> list[str]:
    return [*backend.settings.destinations, "home", "origin"]


def configured_targets(
    backend: Backend, typed: str, origin: Target | None, also: Iterable[Target] = ()
) -> list[Target]:
    """What `typed` resolves to, if the settings or the origin name all of that."""
    router = backend.router
    allowed = {*also, *router.route([*known_names(backend), "all"], origin).targets}
    routing = router.route([typed], origin)
    if routing.refused or not routing.targets or not allowed.issuperset(routing.targets):
        raise InputError(
            f"That is not a configured destination. Choose from: {', '.join(known_names(backend))}."
        )
    return routing.targets


class Untrusted:
    def __init__(self, client: "Matins") -> None:
        self._client, self._backend = client, client._backend

    def add(self, parent_id: str, parent: Definition, **options: Any) -> Job:
        """A job that can do no more than the one whose agent asks for it, and spends the same budget."""
        self._check(options, parent.timezone)
        own = granted(parent.toolsets, self._backend.settings.agent.toolsets)
        inherited = {
            name: getattr(parent, name) for name in (*PINS, *LIMITS, "timezone", "pool", "concurrency_group")
        }
        toolsets = [name for name in own if not is_powerful(name)] or ["none"]
        return self._client.add(**options, **inherited, toolsets=toolsets, made_by=parent_id)

    def edit(self, job: str, **changes: Any) -> Job:
        old, agent = self._client.job(job), self._backend.settings.agent
        self._check(changes, old.timezone)
        outside = old.agent_command or (agent.command and not old.toolsets)
        if "prompt" in changes and (
            outside or not old.prompt or any(map(is_powerful, granted(old.toolsets, agent.toolsets)))
        ):
            raise InputError("That job can run code or touch files, so only its owner may change its prompt.")
        return self._client.edit(job, **changes)

    def _check(self, options: Mapping[str, Any], zone: str) -> None:
        if forbidden := sorted(set(options) - _ALLOWED):
            raise InputError(f"Only a job's owner may set {', '.join(forbidden)}.")
        if schedule := options.get("schedule"):
            now = self._client._now()
            coming = islice(occurrences(timeline(parse_schedule(schedule, zone, now), zone), now), 100)
            if any(later - earlier < _SHORTEST for earlier, later in pairwise(coming)):
                raise InputError("Only a job's owner may run it more often than every 5 minutes.")
        deliver = options.get("deliver") or []
        for typed in self._backend.router.split([deliver] if isinstance(deliver, str) else deliver):
            if typed.casefold() not in ("local", "origin", "home"):
                configured_targets(self._backend, typed, None)
