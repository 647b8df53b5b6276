"""Which models a run may use, and with which key. This needs none of the agent libraries."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from matins.core.errors import MatinsError
from matins.core.model.job import BUILT_IN_ONLY, Definition
from matins.core.settings.agent import Agent

_A = TypeVar("_A")
_B = TypeVar("_B")

# The providers that a plain install can call. Others need their own package, and find their own key.
PROVIDERS = ("openai", "anthropic", "openrouter", "deepseek", "together", "fireworks", "cerebras")
_KEY_VARIABLES = {name: f"{name.upper()}_API_KEY" for name in PROVIDERS}


class NoModelError(MatinsError):
    """The job has no model that it can call."""


@dataclass(frozen=True, slots=True)
class Candidate:
    provider: str
    model: str
    base_url: str | None = None
    key: str | None = field(default=None, repr=False)  # None leaves it to pydantic-ai's own provider
    own_server: bool = False

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"


def outside_command(job: Definition, settings: Agent) -> str | None:
    """A job that sets what only the built-in agent can honour keeps the built-in agent."""
    return job.agent_command or (
        None if any(getattr(job, name) for name in BUILT_IN_ONLY) else settings.command
    )


def candidates(job: Definition, settings: Agent, variables: Mapping[str, str]) -> list[Candidate]:
    """In the order to try them. A pinned job has one, whatever happens."""
    names = (
        [_pinned_name(job, settings)] if job.pinned else [*filter(None, [settings.model]), *settings.fallback]
    )
    if not names:
        raise NoModelError(
            "No model is set. Give the job --model PROVIDER:MODEL, or set model under [agent]."
        )
    return usable(names, lambda name: _candidate(name, job, settings, variables), NoModelError)


def usable(chain: Sequence[_A], build: Callable[[_A], _B], refusal: type[Exception]) -> list[_B]:
    """Those of a fallback chain that can be built. If none can, the first one's refusal is raised."""
    built, refusals = [], []
    for each in chain:
        try:
            built.append(build(each))
        except refusal as error:
            refusals.append(error)
    if not built:
        raise refusals[0]
    return built


def _pinned_name(job: Definition, settings: Agent) -> str:
    default_provider, _, default_model = (settings.model or "").partition(":")
    provider = job.provider or default_provider or "openai"
    if job.model:
        whole = ":" in job.model and (not job.provider or job.model.startswith(f"{job.provider}:"))
        return job.model if whole else f"{provider}:{job.model}"
    if not default_model or _family(provider) != _family(default_provider):
        raise NoModelError(f"The job names no model of {provider}. Give it --model.")
    return f"{provider}:{default_model}"


def _candidate(name: str, job: Definition, settings: Agent, variables: Mapping[str, str]) -> Candidate:
    provider, _, model = name.partition(":")
    if not model:
        raise NoModelError(f"The model {name} needs its provider in front, as in openai:{name}.")
    own_key = None
    if job.api_key_env and not (own_key := variables.get(job.api_key_env) or os.environ.get(job.api_key_env)):
        raise NoModelError(f"The job's key variable {job.api_key_env} is not set.")
    if job.base_url:  # no key goes to a job's own server but the one that the job names
        return Candidate(provider, model, job.base_url, own_key or "none", own_server=True)

    # The configured server and key belong to the configured provider, and go to no other.
    family = _family(provider)
    configured = family == _family(settings.model or "openai")
    base_url = settings.base_url if configured else None
    key = own_key or (settings.api_key.get_secret_value() if configured and settings.api_key else None)
    if variable := _KEY_VARIABLES.get(family):
        key = key or os.environ.get(variable)
        if not key and not base_url:
            raise NoModelError(f"There is no API key for {name}. Set {variable}, or api_key under [agent].")
    return Candidate(provider, model, base_url, key or ("none" if base_url else None))


def _family(name: str) -> str:
    return name.partition(":")[0].partition("-")[0]
