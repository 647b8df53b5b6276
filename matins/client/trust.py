"""The trust rule. A model, or a token of the `schedule` scope, says when a job runs, what it is asked and which
configured destination hears of it. It never says what code runs, with which model or key, or to what URL.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from matins.backend import Backend
from matins.errors import ForbiddenError, InputError
from matins.model.job import Job, JobSpec
from matins.model.target import Target
from matins.model.values import granted, is_powerful
from matins.schedule.timing import BOUNDS
from matins.settings.choice import outside_command

if TYPE_CHECKING:
    from matins.client import Matins

ALLOWED = {"schedule", "timezone", "tz", *BOUNDS, "repeat", "paused", "prompt", "name", "deliver"}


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
        raise ForbiddenError(
            f"deliver: it is not a configured destination. Use: {', '.join(known_names(backend))}, all or local.",
            field="deliver",
        )
    return routing.targets


def harmless(toolsets: list[str]) -> list[str]:
    return [name for name in toolsets if not is_powerful(name)] or ["none"]


class Untrusted:
    def __init__(self, client: "Matins") -> None:
        self._client, self._backend = client, client._backend

    def add(self, options: Mapping[str, Any], given: Mapping[str, Any], key: str | None = None) -> Job:
        """`options` are the caller's. `given` are those that the surface vouches for, such as the origin."""
        self._backend.refresh()
        self._check(options, given.get("origin"))
        # Named outright, so that a later change of the defaults gives it no shell, and no outside agent.
        toolsets = harmless(granted(None, self._backend.settings.agent.toolsets))
        if not options.get("prompt"):
            raise InputError("prompt: it is missing. Say what the agent should do.", field="prompt")
        return self._client._add({"toolsets": toolsets, **given, **options}, key)

    def edit(self, job: str, changes: Mapping[str, Any], revision: str | None = None) -> Job:
        old, agent = self._client._stored(job), self._backend.settings.agent
        was = old.definition
        self._check(changes, was.origin)
        if changes.get("prompt", was.prompt) != was.prompt and (
            not (was.prompt and changes["prompt"])
            or self._backend.store.jobs.followers(old.id)
            or outside_command(was, agent)
            or any(map(is_powerful, granted(was.toolsets, agent.toolsets)))
        ):
            raise ForbiddenError(
                "prompt: that job can run code, touch files or feed another, so only its owner may change its prompt.",
                field="prompt",
            )
        # What was judged must be what is changed, or the owner could grant a shell in between.
        return self._client._edit(
            old.id, changes, revision or (old.revision if "prompt" in changes else None)
        )

    def _check(self, options: Mapping[str, Any], origin: Target | None) -> None:
        if forbidden := sorted(set(options) & set(JobSpec.model_fields) - ALLOWED | set(options) & {"unpin"}):
            raise ForbiddenError(f"Only a job's owner may set {', '.join(forbidden)}.", field=forbidden[0])
        deliver = options.get("deliver") or []
        listed = [deliver] if isinstance(deliver, str) else deliver
        if not (isinstance(listed, list) and all(isinstance(each, str) for each in listed)):
            raise InputError("deliver: it should be a list of targets.", field="deliver")
        for typed in self._backend.router.split(listed):
            if typed.casefold() not in ("local", "origin", "home", "all"):
                configured_targets(self._backend, typed, origin)
