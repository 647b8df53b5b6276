"""Builds a pydantic-ai model. Each is kept, so that runs share its connections."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import httpx2
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import infer_provider_class

from matins.agent.reasoning import CLOSING_TAGS
from matins.core.settings.choice import Candidate
from matins.runs.attempt import RunError

_building = threading.Lock()

# All that a job's own server is sent, besides the job's key. An SDK adds headers from the worker's environment.
_PLAIN_HEADERS = {
    *("host", "accept", "accept-encoding", "connection", "user-agent"),
    *("content-type", "content-length", "transfer-encoding", "anthropic-version", "anthropic-beta"),
}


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
        return _leaving_tags(_openai(candidate, options))
    key: dict[str, Any] = {"api_key": candidate.key} if candidate.key else {}
    try:
        model = infer_model(str(candidate), lambda provider: infer_provider_class(provider)(**key))
    except (UserError, ImportError, ValueError, TypeError) as error:
        raise RunError(f"Cannot use the model {candidate}: {error}", fault="model") from None
    if hasattr(client := getattr(model, "client", None), "max_retries"):
        client.max_retries = 0  # type: ignore[union-attr]
    return _leaving_tags(model)


def _leaving_tags(model: Model) -> Model:
    """pydantic-ai takes its reasoning tags out of an answer wherever they stand. Give it some that no answer has."""
    if model.provider is None or model.profile.get("thinking_tags", ("", ""))[1] not in CLOSING_TAGS:
        return model
    same_kind: Callable[..., Model] = type(model)
    tags = ("<earlier_reasoning>", "</earlier_reasoning>")
    return same_kind(model.model_name, provider=model.provider, profile={"thinking_tags": tags})


def _anthropic(candidate: Candidate, options: dict[str, Any]) -> Model:
    from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    if candidate.own_server:
        options["http_client"] = _guarded(DefaultAsyncHttpxClient, {"x-api-key": candidate.key or ""})
    client = AsyncAnthropic(**options)
    return AnthropicModel(candidate.model, provider=AnthropicProvider(anthropic_client=client))


def _openai(candidate: Candidate, options: dict[str, Any]) -> Model:
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    if candidate.own_server:
        options["http_client"] = _guarded(
            DefaultAsyncHttpxClient, {"authorization": f"Bearer {candidate.key}"}
        )
    client = AsyncOpenAI(**options)
    provider = OpenAIProvider(openai_client=client)
    if candidate.provider == "openai-responses" or (
        candidate.provider == "openai" and not candidate.base_url
    ):
        return OpenAIResponsesModel(candidate.model, provider=provider)
    return OpenAIChatModel(candidate.model, provider=provider)


def _guarded(client: type[httpx2.AsyncClient], login: dict[str, str]) -> httpx2.AsyncClient:
    async def strip_headers(request: httpx2.Request) -> None:
        for name in request.headers.keys() - _PLAIN_HEADERS:
            del request.headers[name]
        request.headers.update(login)

    # A redirect would take the key to another server.
    return client(event_hooks={"request": [strip_headers]}, follow_redirects=False)
