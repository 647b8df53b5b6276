"""The `[agent]` section."""

import shlex
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import NoDecode

from matins.core.model.base import CommaSeparated, Text
from matins.core.model.time import Duration, at_least
from matins.core.model.values import AgentCommand, Count, Dollars, Effort, HttpUrl, Toolsets
from matins.core.settings.values import Ladder, Section, minutes

_Texts = Annotated[list[Text], NoDecode, CommaSeparated]
_Price = Annotated[float, Field(ge=0, le=1e6)]


class McpServer(Section):
    command: Annotated[
        list[Text], BeforeValidator(lambda each: shlex.split(each) if isinstance(each, str) else each)
    ] = []
    env: dict[Text, Text] = {}
    url: HttpUrl | None = None
    headers: dict[Text, SecretStr] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give it either a command or a url")
        return self


class Search(Section):
    service: Literal["model", "searxng", "tavily", "brave"] = Field(
        "model",
        description="For --toolset search: searxng, tavily or brave; or model, for its provider's own.",
    )
    url: HttpUrl | None = Field(
        None, description="Where that service is. SearXNG needs it.", examples=["http://127.0.0.1:8888"]
    )
    api_key: SecretStr | None = Field(
        None, description="Default: TAVILY_API_KEY or BRAVE_API_KEY.", examples=["..."]
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.service == "searxng" and not self.url:
            raise ValueError("searxng needs the url of your instance")
        if self.service == "model" and (self.url or self.api_key):
            raise ValueError('say which service that is for, as in service = "searxng"')
        return self


class Agent(Section):
    model: Text | None = Field(
        None, description="PROVIDER:MODEL, as pydantic-ai spells it.", examples=["openai:MODEL"]
    )
    base_url: HttpUrl | None = Field(
        None,
        description="With this, openai:MODEL speaks Chat Completions to that server.",
        examples=["http://127.0.0.1:8080/v1"],
    )
    api_key: SecretStr | None = Field(
        None, description="Default: OPENAI_API_KEY or ANTHROPIC_API_KEY.", examples=["..."]
    )
    fallback: _Texts = Field(
        [],
        description="Models to try in turn. These, and a job's own, use base_url too if of the same provider.",
    )
    command: AgentCommand | None = Field(
        None,
        description="An outside agent, for jobs with no model, tools or limits of their own.",
        examples=["claude -p {prompt}"],
    )
    reasoning_effort: Effort | None = Field(None, description="From none to max.", examples=["low"])
    toolsets: Annotated[Toolsets, NoDecode] = Field(
        ["web", "notes", "send_message"],
        description="For a job that names none. Also: search, ask, history, files, shell, schedule, mcp:NAME.",
    )
    allow_private_urls: bool = Field(
        False, description="Let the web tool fetch loopback and private addresses."
    )
    skill_dirs: _Texts = Field([], description="Searched after skills/ in the workdir and in MATINS_HOME.")
    max_turns: Count = Field(30, description="Model calls in one run.")
    max_tokens: Count = Field(1_000_000, description="Tokens in one run.")
    daily_budget: Dollars | None = Field(
        None, description="US dollars in one UTC day, for all jobs.", examples=[5.0]
    )
    daily_tokens: Count | None = Field(None, description="The same in tokens.", examples=[2_000_000])
    stream: bool = Field(False, description="Stream every call. Otherwise only if the provider insists.")
    stall_timeout: Annotated[Duration, at_least("100ms")] = Field(
        timedelta(minutes=5),
        description="End a model call that is silent this long; longer for a large context.",
    )
    unreachable_ladder: Ladder = Field(
        minutes(5, 15, 30), description="Re-runs while the provider is unreachable."
    )
    quota_hold: Annotated[Duration, at_least("1s")] = Field(
        timedelta(hours=1),
        description="How long a job is held when a provider does not say when its quota resets.",
    )
    prices: dict[Text, tuple[_Price, _Price]] = Field(
        {},
        description="Dollars for a million input and output tokens, for a model whose price is not known.",
        examples=[{'"openai:MODEL"': [0.5, 1.5]}],
    )
    search: Search = Field(default_factory=Search.model_construct)
    mcp: dict[Text, McpServer] = Field(
        {},
        description="MCP servers by name: --toolset mcp:tickets",
        examples=[
            {"tickets": {"command": "python server.py", "env": {"TICKETS_TOKEN": "..."}}},
            {"wiki": {"url": "https://example.org/mcp", "headers": {"Authorization": "Bearer ..."}}},
        ],
    )
