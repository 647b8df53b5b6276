"""Web search: by a service in the settings, or by the model's own provider."""

from typing import Any

import httpx2
from pydantic_ai import ModelRetry
from pydantic_ai.capabilities import AbstractCapability, WebSearch
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset

from matins.agent.tools.context import ToolContext
from matins.core.model.values import granted
from matins.core.settings.agent import Search
from matins.runs.attempt import Attempt, RunError
from matins.runs.environment import worker_variables

_RESULTS = 8
_URLS = {"tavily": "https://api.tavily.com", "brave": "https://api.search.brave.com"}
_ADVICE = "Under [agent.search] in the settings, set service to searxng, tavily or brave."


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    attempt = context.attempt
    config, name = attempt.settings.agent.search, attempt.settings.agent.search.service
    if name == "model":
        if {"search", "web_search"} & {*attempt.job.approve}:
            raise RunError(f"It was not started: a provider's own search cannot wait for approval. {_ADVICE}")
        return FunctionToolset()
    variable = f"{name.upper()}_API_KEY"
    key = (
        config.api_key.get_secret_value()
        if config.api_key
        else attempt.variables.get(variable) or worker_variables().get(variable, "")
    )
    if name != "searxng" and not key:
        raise RunError(
            f"Searching needs a key: set {variable} for the worker, or api_key under [agent.search]."
        )
    attempt.masker = attempt.masker.including([key])

    async def web_search(query: str) -> str:
        """Search the web. It gives each result's title, URL and a few lines."""
        try:
            async with httpx2.AsyncClient(base_url=config.url or _URLS[name], timeout=30) as client:
                found = (await _results(client, config, key, query))[:_RESULTS]
            lines = [
                f"{each['title']}\n{each['url']}\n{each.get('content') or each.get('description', '')}"
                for each in found
            ]
        except httpx2.HTTPStatusError as error:
            if (status := error.response.status_code) in (401, 403):
                fix = "Turn on its json format." if name == "searxng" else "Check its key."
                raise RunError(f"The search service {name} answered HTTP {status}. {fix}") from None
            raise ModelRetry(f"The search service answered HTTP {status}.") from None
        except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelRetry(f"The search failed: {type(error).__name__}: {error}") from None
        return "\n\n".join(lines) or "Nothing was found."

    return FunctionToolset([web_search])


async def _results(client: httpx2.AsyncClient, config: Search, key: str, query: str) -> Any:
    if config.service == "brave":
        reply = await client.get(
            "res/v1/web/search", params={"q": query, "count": _RESULTS}, headers={"x-subscription-token": key}
        )
        return reply.raise_for_status().json().get("web", {}).get("results", [])
    headers = {"authorization": f"Bearer {key}"} if key else {}
    if config.service == "tavily":
        reply = await client.post("search", json={"query": query, "max_results": _RESULTS}, headers=headers)
    else:
        reply = await client.get("search", params={"q": query, "format": "json"}, headers=headers)
    return reply.raise_for_status().json()["results"]


def of_the_model(attempt: Attempt) -> list[AbstractCapability[Any]]:
    agent = attempt.settings.agent
    wanted = agent.search.service == "model" and "search" in granted(attempt.job.toolsets, agent.toolsets)
    return [WebSearch(local=False)] if wanted else []


def explained(attempt: Attempt, error: Exception) -> Exception:
    """pydantic-ai's advice names options that only a programmer could set."""
    return (
        RunError(f"Its model has no search of its own. {_ADVICE}", fault="model")
        if of_the_model(attempt)
        else error
    )
