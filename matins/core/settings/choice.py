"""Which models a run may use, and with which key. This needs none of the agent libraries."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from matins.core.errors import MatinsError
from matins.core.model.job import BUILT_IN_ONLY, Definition
from matins.core.model.values import START
from matins.core.settings.agent import Agent

_A = TypeVar("_A")
_B = TypeVar("_B")

# The providers that a plain install can call. Others need their own package, and find their own key.
PROVIDERS = ("openai", "anthropic", "openrouter", "deepseek", "together", "fireworks", "cerebras")
_KEY_VARIABLES = {name: f"{name.upper()}_API_KEY" for name in PROVIDERS}

# Every provider that pydantic-ai has. Asking it would cost each command seconds of imports.
_KNOWN_PROVIDERS = {
    *PROVIDERS,
    *("openai-chat", "openai-responses", "openai-decisions", "openai-codex", "openai-chatgpt"),
    *("google", "google-cloud", "google-interactions", "google-decisions", "azure", "azure-responses"),
    *("bedrock", "bedrock-mantle", "cloudflare", "cloudflare-decisions", "openrouter-decisions"),
    *("alibaba", "cohere", "crusoe", "github", "github-copilot", "groq", "heroku", "huggingface", "litellm"),
    *("meta", "mistral", "moonshotai", "nebius", "ollama", "otari", "ovhcloud", "sambanova", "snowflake"),
    *("stav", "system-one", "typesafe", "vercel", "vllm", "xai", "zai"),
}
# Mistral is a provider, and also one of ollama's models, whose tags look like these.
_OLLAMA_MISTRAL = re.compile(r"mistral:(latest|instruct|text|v?\d)")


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
    built_in = any(getattr(job, name) for name in BUILT_IN_ONLY) or set(job.approve) - {START}
    return job.agent_command or (None if built_in else settings.command)


def is_known_provider(name: str) -> bool:
    return name in _KNOWN_PROVIDERS or name.startswith("gateway/")


def split_model(name: str) -> tuple[str | None, str]:
    """The provider in front of a model's name, if there is one, and the rest: `llama3.2:3b` is all model."""
    provider, colon, model = name.partition(":")
    if colon and is_known_provider(provider) and not _OLLAMA_MISTRAL.match(name):
        return provider, model
    return None, name


def candidates(job: Definition, settings: Agent, variables: Mapping[str, str]) -> list[Candidate]:
    """In the order to try them. A pinned job has one, whatever happens."""
    if job.pinned:
        return [_candidate(*_pinned_model(job, settings), job, settings, variables)]
    names = [*filter(None, [settings.model]), *settings.fallback]
    if not names:
        raise NoModelError(
            "No model is set. Give the job --model PROVIDER:MODEL, or set model under [agent]."
        )
    return usable(
        names,
        lambda name: _candidate(*_configured_model(name, settings), job, settings, variables),
        NoModelError,
    )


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


def _default_provider(settings: Agent) -> str:
    return split_model(settings.model or "")[0] or "openai"


def _configured_model(name: str, settings: Agent) -> tuple[str, str]:
    provider, model = split_model(name)
    if not provider and not settings.base_url:
        raise NoModelError(f"The model {name} needs its provider in front, as in openai:{name}.")
    return provider or _default_provider(settings), model


def _pinned_model(job: Definition, settings: Agent) -> tuple[str, str]:
    default = _default_provider(settings)
    if not job.model:
        provider = job.provider or default
        if not settings.model or _family(provider) != _family(default):
            raise NoModelError(f"The job names no model of {provider}. Give it --model.")
        return provider, split_model(settings.model)[1]
    if job.provider:
        return job.provider, job.model.removeprefix(f"{job.provider}:")
    named, model = split_model(job.model)
    if named or ":" not in model:
        return named or default, model
    if job.base_url:
        return "openai", model
    # At OpenAI and Anthropic themselves, only the name of a fine-tuned model has a colon.
    elsewhere = settings.base_url or os.environ.get(f"{_family(default).upper()}_BASE_URL")
    if _family(default) in ("openai", "anthropic") and not elsewhere and not model.startswith("ft:"):
        raise NoModelError(
            f"Matins knows no provider called {model.partition(':')[0]}. Check the spelling, "
            f"or give --provider or --base-url if {model} is the model's whole name."
        )
    return default, model


def _candidate(
    provider: str, model: str, job: Definition, settings: Agent, variables: Mapping[str, str]
) -> Candidate:
    name = f"{provider}:{model}"
    if not model:
        raise NoModelError(f"{name} names no model. Write it as {provider}:MODEL.")
    own_key = None
    if job.api_key_env and not (own_key := variables.get(job.api_key_env) or os.environ.get(job.api_key_env)):
        raise NoModelError(f"The job's key variable {job.api_key_env} is not set.")
    if job.base_url:  # no key goes to a job's own server but the one that the job names
        return Candidate(provider, model, job.base_url, own_key or "none", own_server=True)

    # The configured server and key belong to the configured provider, and go to no other.
    family = _family(provider)
    configured = family == _family(_default_provider(settings))
    base_url = settings.base_url if configured else None
    key = own_key or (settings.api_key.get_secret_value() if configured and settings.api_key else None)
    if variable := _KEY_VARIABLES.get(family):
        key = key or os.environ.get(variable)
        if not key and not base_url:
            raise NoModelError(f"There is no API key for {name}. Set {variable}, or api_key under [agent].")
    return Candidate(provider, model, base_url, key or ("none" if base_url else None))


def _family(provider: str) -> str:
    return provider.partition("-")[0]
