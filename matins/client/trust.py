"""The trust rule. A model may set a job's schedule, prompt, name and configured destinations, and nothing else."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from matins.backend import Backend
from matins.errors import InputError
from matins.model.job import Job
from matins.model.target import Target
from matins.model.values import POWERFUL_TOOLSETS, granted

if TYPE_CHECKING:
    from matins.client import Matins

_ALLOWED = {"schedule", "prompt", "name", "deliver", "paused"}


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

    def add(self, schedule: str, timezone: str, **options: Any) -> Job:
        self._check(options)
        # Nor may its jobs schedule others, or one prompt could multiply without end.
        withheld = {*POWERFUL_TOOLSETS, "schedule"}
        toolsets = [
            name for name in granted(None, self._backend.settings.agent.toolsets) if name not in withheld
        ]
        if self._backend.settings.agent.command:
            raise InputError(
                "Prompts run under an outside agent here, which has a shell, so a model may not add one."
            )
        return self._client.add(schedule, timezone=timezone, toolsets=toolsets or ["none"], **options)

    def edit(self, job: str, **changes: Any) -> Job:
        self._check(changes)
        old, agent = self._client.job(job), self._backend.settings.agent
        powerful = (
            old.agent_command
            or agent.command
            or POWERFUL_TOOLSETS & set(granted(old.toolsets, agent.toolsets))
        )
        if "prompt" in changes and (powerful or not old.prompt):
            raise InputError("That job can run code or touch files, so only its owner may change its prompt.")
        return self._client.edit(job, **changes)

    def _check(self, options: Mapping[str, Any]) -> None:
        if forbidden := sorted(set(options) - _ALLOWED):
            raise InputError(f"Only a job's owner may set {', '.join(forbidden)}.")
        deliver = options.get("deliver") or []
        for typed in self._backend.router.split([deliver] if isinstance(deliver, str) else deliver):
            if typed.casefold() not in ("local", "origin", "home"):
                configured_targets(self._backend, typed, None)
