"""Builds a pydantic-ai model. Each is kept, so that runs share its connections."""

import threading
from functools import lru_cache
from typing import Any

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import infer_provider_class

from matins.settings.choice import Candidate
from matins.worker.attempt import RunError

_building = threading.Lock()


def build(candidate: Candidate) -> Model:
    with _building:  # or each run of a first burst would build its own, at a megabyte each
        return _build(candidate)


@lru_cache(maxsize=64)
def _build(candidate: Candidate) -> Model:
    # The SDKs' own retries stay off. The run policy retries, and one SDK sleeps as long as it is asked to.
    options: dict[str, Any] = {"api_key": candidate.key, "base_url": candidate.base_url, "max_retries": 0}
    if candidate.provider == "anthropic":
        return _anthropic(candidate, options)
    if candidate.provider.startswith("openai") or candidate.base_url:
        return _openai(candidate, options)
    key: dict[str, Any] = {"api_key": candidate.key} if candidate.key else {}
    try:
        model = infer_model(str(candidate), lambda provider: infer_provider_class(provider)(**key))
    except (UserError, ImportError, ValueError, TypeError) as error:
        raise RunError(f"Cannot use the model {candidate}: {error}", fault="model") from None
    if hasattr(client := getattr(model, "client", None), "max_retries"):
        client.max_retries = 0  # type: ignore[union-attr]
    return model


def _anthropic(candidate: Candidate, options: dict[str, Any]) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(**options)
    if candidate.own_server:
        client.auth_token, client._custom_headers = None, {}  # the SDK has taken these from the environment
    return AnthropicModel(candidate.model, provider=AnthropicProvider(anthropic_client=client))


def _openai(candidate: Candidate, options: dict[str, Any]) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(**options)
    if candidate.own_server:
        client.organization, client.project, client._custom_headers = None, None, {}  # likewise
    provider = OpenAIProvider(openai_client=client)
    if candidate.provider == "openai-responses" or (
        candidate.provider == "openai" and not candidate.base_url
    ):
        return OpenAIResponsesModel(candidate.model, provider=provider)
    return OpenAIChatModel(candidate.model, provider=provider)
