"""Every setting, with the text that documents it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ByteSize, Field, SecretStr, model_validator
from pydantic.fields import FieldInfo
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from matins.core.errors import InputError
from matins.core.model.base import Text
from matins.core.model.secrets import Masker, secrets_in
from matins.core.model.time import Duration, at_least
from matins.core.model.values import Count, Title
from matins.core.schedule.zones import local_zone_name
from matins.core.settings.agent import Agent
from matins.core.settings.celery import CeleryApp
from matins.core.settings.files import Files
from matins.core.settings.platforms import Platforms
from matins.core.settings.redis_url import RedisUrl
from matins.core.settings.values import Ladder, Section, Zone, minutes, secret_url
from matins.core.settings.web import Web


def _targets(value: object) -> object:
    """The router splits comma lists, since it can tell a comma inside a URL."""
    if isinstance(value, str):
        return json.loads(value) if value.startswith("[") else [value]
    return value


Targets = Annotated[list[Text], NoDecode, BeforeValidator(_targets)]


def check_namespace(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
        raise ValueError("use up to 64 letters, digits, dots, - and _")
    return name


class Store(Section):
    keep_runs: int = Field(100, ge=1, le=100_000, description="Finished runs kept for each job.")
    keep_failures: int = Field(
        100, ge=1, le=100_000, description="Failed and missed runs kept for each job, apart from those."
    )
    keep_for: Annotated[Duration, at_least("1s")] = Field(
        timedelta(days=30), description="How long a finished run is kept. Nothing undelivered is pruned."
    )
    keep_audit: int = Field(
        10_000,
        ge=1,
        le=1_000_000,
        description="Audit records kept for each tenant: so many changes, and as many requests for runs.",
    )
    max_undelivered: int = Field(
        5000,
        ge=1,
        description="A job with this many undelivered entries is held. A tenth of it brings a warning.",
    )
    max_undelivered_size: ByteSize = Field(
        ByteSize(64_000_000), ge=1, description="The same for their compressed size, such as `64MB`."
    )
    replicas: int = Field(
        0, ge=0, le=100, description="Wait for this many replicas to have each change before acting on it."
    )


class Worker(Section):
    concurrency: int = Field(64, ge=1, le=10_000, description="Runs that one worker holds at once.")
    lease: Annotated[Duration, at_least("500ms")] = Field(
        timedelta(seconds=15), description="A silent worker loses its runs after this; also for deliveries."
    )
    grace: Duration = Field(
        timedelta(seconds=30), description="How long a stopping worker lets its runs finish."
    )


class Delivery(Section):
    ladder: Ladder = Field(minutes(2, 5, 15, 30), description="The first send, then one retry a rung.")
    timeout: Annotated[Duration, at_least("100ms")] = Field(
        timedelta(seconds=30), description="How long one send may take."
    )
    wrap_response: bool = Field(True, description="Start each result with the job's name and id.")
    title: Title | None = Field(
        None, description="A heading in place of that, for jobs that have none.", examples=["{name}, {date}"]
    )
    thread_fallback: bool = Field(
        True, description="When a thread is gone, send to its chat, and record a delivery error."
    )
    home: Targets = Field(
        [],
        description="For `home`, and for an origin that cannot be sent to. Default: the platforms' homes.",
        examples=[["telegram:-1001234567890"]],
    )
    failure_target: Targets = Field(
        [],
        description="Where failure and gave-up notices go. Default: the job's targets, else home.",
        examples=["ntfy:ops"],
    )
    concurrency: int = Field(256, ge=1, le=10_000, description="Sends that one process makes at once.")
    per_endpoint: int = Field(
        16, ge=1, le=10_000, description="Sends at once to one URL or platform, across all processes."
    )


class Policy(Section):
    cooldown: Annotated[Duration, at_least("100ms")] = Field(
        timedelta(hours=6), description="The time between two alerts about one incident."
    )
    retry_backoff: Annotated[Duration, at_least("10ms")] = Field(
        timedelta(seconds=5), description="Before the first of a job's --retries. It doubles, up to an hour."
    )
    longest_wait: Annotated[Duration, at_least("100ms")] = Field(
        timedelta(minutes=10),
        description="How long a run may wait for a worker, or a job may only skip, before an alert.",
    )
    pause_after: Count | None = Field(
        None, description="Pause a job after this many failures in a row.", examples=[10]
    )


class Callers(Section):
    max_jobs: Count = Field(
        20, description="Jobs that one agent, one MCP caller, or one token over MCP may have."
    )
    min_interval: Duration = Field(
        timedelta(minutes=5), description="How often any of those may fire, at most."
    )


class Heartbeat(Section):
    url: Annotated[SecretStr, secret_url("https", "http")] | None = Field(
        None,
        description="A beat calls this while the store, a worker and a delivery process are at work.",
        examples=["https://monitor.example.org/ping/..."],
    )
    every: Annotated[Duration, at_least("1s")] = Field(timedelta(minutes=1), description="How often.")


class Log(Section):
    level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(lambda level: str(level).lower())
    ] = Field("info", description="debug, info, warning or error.")
    format: Literal["auto", "text", "json"] = Field(
        "auto", description="text, json, or auto: text on a terminal."
    )


class _Environment(EnvSettingsSource):
    def get_field_value(self, field: FieldInfo, field_name: str) -> tuple[Any, str, bool]:
        if field_name == "files":  # MATINS_FILES is a run's folder, and not this section
            return None, field_name, False
        return super().get_field_value(field, field_name)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        frozen=True,
        defer_build=True,
        extra="forbid",
        env_prefix="MATINS_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
    )

    home: Path = Field(exclude=True)
    redis_url: RedisUrl | None = Field(
        None,
        description="A Redis or Valkey of your own. Default: the embedded store.",
        examples=["redis://:password@localhost:6379/0"],
    )
    broker_url: RedisUrl | None = Field(
        None,
        description="Another Redis for Celery's queues, which need no persistence. Default: the store.",
        examples=["redis://localhost:6380/0"],
    )
    namespace: Annotated[str, AfterValidator(check_namespace)] = Field(
        "matins", description="The prefix of every key, the broker's too."
    )
    timezone: Zone | None = Field(
        None,
        description="For new jobs. Default: this machine's zone. A job keeps its own.",
        examples=["Europe/Berlin"],
    )
    store: Store = Field(default_factory=Store.model_construct)
    worker: Worker = Field(default_factory=Worker.model_construct)
    delivery: Delivery = Field(default_factory=Delivery.model_construct)
    files: Files = Field(default_factory=Files.model_construct)
    destinations: dict[Text, Annotated[Text, Field(min_length=1)]] = Field(
        {},
        description="Names for targets: --deliver ops",
        examples=[{"ops": "webhook:https://example.org/hooks/ops"}],
    )
    concurrency_groups: dict[Text, Count] = Field(
        {},
        description="Runs at once across all workers: --concurrency-group openai",
        examples=[{"openai": 3}],
    )
    celery: dict[Text, CeleryApp] = Field(
        {},
        description="Applications whose tasks jobs send: --task NAME --celery shop",
        examples=[
            {"shop": {"broker_url": "amqp://user:password@rabbit//", "result_backend": "redis://redis/1"}}
        ],
    )
    platforms: Platforms = Field(default_factory=Platforms.model_construct)
    agent: Agent = Field(default_factory=Agent.model_construct)
    policy: Policy = Field(default_factory=Policy.model_construct)
    callers: Callers = Field(default_factory=Callers.model_construct)
    web: Web = Field(default_factory=Web.model_construct)
    heartbeat: Heartbeat = Field(default_factory=Heartbeat.model_construct)
    log: Log = Field(default_factory=Log.model_construct)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The file's values arrive as arguments, and the environment wins over them.
        return _Environment(settings_cls), init_settings

    def zone(self) -> str:
        return self.timezone or local_zone_name()

    def zone_or_utc(self) -> str:
        """For showing times, which need not fail on a machine whose zone has no name."""
        with suppress(InputError):
            return self.zone()
        return "UTC"

    @model_validator(mode="after")
    def _check_webhook_secrets(self) -> Self:
        hooks = {
            name.casefold() for name, targets in self.destinations.items() if "webhook:" in targets.casefold()
        }
        for name in self.platforms.webhook.secrets:
            if name.casefold() not in hooks:
                raise ValueError(
                    f"platforms.webhook.secrets has {name}, but no destination of that name is a webhook. "
                    f'Put {name} = "webhook:URL" under [destinations], or remove its secret'
                )
        return self

    def masker(self) -> Masker:
        return Masker(_secrets(self))


def _secrets(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from secrets_in(value)
    if isinstance(value, BaseModel | dict | list):
        for each in value if isinstance(value, list) else dict(value).values():
            yield from _secrets(each)
    elif isinstance(value, SecretStr):
        text = value.get_secret_value()
        yield from secrets_in(text)
        if not text.startswith(("redis", "unix:")):  # the rest of the store's URL is what an error must name
            yield text
    elif isinstance(value, str):
        yield from secrets_in(value)
