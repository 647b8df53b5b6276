"""Builds a pydantic-ai model from `PROVIDER:MODEL` and the settings."""

import os
from functools import lru_cache

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model

from matins.settings.model import Agent
from matins.worker.attempt import RunError

_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}


def model_for(name: str | None, settings: Agent) -> Model:
    name = name or settings.model
    if not name:
        raise RunError("No model is set. Give the job --model PROVIDER:MODEL, or set model under [agent].")
    family = _family(name)
    if family not in _KEY_VARIABLES:
        try:
            return infer_model(name)
        except (UserError, ImportError, ValueError) as error:
            raise RunError(f"Cannot use the model {name}: {error}") from None

    # The configured server and key belong to the configured provider, and go to no other.
    configured = settings.model is None or _family(settings.model) == family
    base_url = settings.base_url if configured else None
    key = settings.api_key.get_secret_value() if configured and settings.api_key else None
    key = key or os.environ.get(_KEY_VARIABLES[family])
    if not key and not base_url:
        raise RunError(
            f"There is no API key for {name}. Set {_KEY_VARIABLES[family]}, or api_key under [agent]."
        )
    return _build(name, base_url, key or "none")


def _family(name: str) -> str:
    return name.partition(":")[0].partition("-")[0]


@lru_cache(maxsize=64)
def _build(name: str, base_url: str | None, key: str) -> Model:
    provider, _, model = name.partition(":")
    # The SDKs' own retries stay off: one of them sleeps for as long as a server asks, even hours.
    if provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(api_key=key, base_url=base_url, max_retries=0)
        return AnthropicModel(model, provider=AnthropicProvider(anthropic_client=anthropic))

    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = OpenAIProvider(openai_client=AsyncOpenAI(api_key=key, base_url=base_url, max_retries=0))
    chat = provider == "openai-chat" or (provider == "openai" and base_url)
    return OpenAIChatModel(model, provider=openai) if chat else OpenAIResponsesModel(model, provider=openai)
