"""A job. Its fields are declared here once; the client and the CLI derive their options from them."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from matins.model.base import Model, Text, at_most, quoted
from matins.model.rule import Rule
from matins.model.run import RunState
from matins.model.secrets import masked
from matins.model.target import Target
from matins.model.time import Duration, Moment, Rungs, at_least

DEFAULT_POOL = "default"
MAX_TARGETS = 20
ACTIONS = ("command", "script", "call", "prompt")

JobState = Literal["scheduled", "paused", "completed"]


def _matching(pattern: str, fix: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{quoted(text)} {fix}")
        return text

    return check


def _check_name(name: str) -> str:
    if len(name) > 200:
        raise ValueError("it is longer than the limit of 200 characters; shorten it")
    if re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", name):
        raise ValueError("it holds a line break or a control character; use one line of text")
    return name.strip()


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty; give it a value")
    return text


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _path_as_text(value: object) -> object:
    return value.__fspath__() if hasattr(value, "__fspath__") else value


_Filled = Annotated[Text, AfterValidator(_not_blank)]
_Targets = Annotated[list[Annotated[Text, at_most(4000)]], BeforeValidator(_listed)]
_Path = Annotated[_Filled, at_most(4000), BeforeValidator(_path_as_text)]
_Function = Annotated[
    Text,
    at_most(1000),
    AfterValidator(
        _matching(r"[\w.-]+:[\w.]+", "names no function; write module:function, as in reports:build")
    ),
]
_Variable = Annotated[
    str,
    AfterValidator(_matching(r"[A-Za-z_][A-Za-z0-9_]{0,199}", "is not a variable's name; write NAME=VALUE")),
]
check_pool = _matching(r"[A-Za-z0-9_-]{1,64}", "is not a pool's name; use letters, digits, - and _")
Pool = Annotated[str, AfterValidator(check_pool)]


class JobFields(Model):
    """The fields that read the same going in and coming out."""

    schedule: Text = Field(description="When it fires: cron, an interval or one time.")
    command: Annotated[_Filled, at_most(32_000)] | None = Field(None, description="Run this shell command.")
    script: _Path | None = Field(None, description="Run this .sh, .bash, .py or executable file.")
    call: _Function | None = Field(None, description="Call this Python function: module:function.")
    prompt: Annotated[_Filled, at_most(100_000)] | None = Field(
        None, description="Ask an agent. With a script, the agent is given the script's output."
    )
    name: Annotated[Text, AfterValidator(_check_name), AfterValidator(_not_blank)] | None = Field(
        None, description="A name to use in place of the id."
    )
    timezone: Text = Field(description="The schedule's zone, such as Europe/Berlin.")
    deliver: _Targets = Field(
        ["local"],
        description="Where results go: telegram:CHAT, webhook:URL, origin… The default, local, only keeps them.",
    )
    failure_target: _Targets | None = Field(
        None, description="Where failure and gave-up notices go. Default: from the settings."
    )
    wrap_response: bool | None = Field(
        None, description="Start each result with the job's name and id. Default: from the settings."
    )
    ladder: Rungs | None = Field(None, description="The delays between tries of a send, such as 2m,5m,15m.")
    timeout: Annotated[Duration, at_least("100ms")] = Field(
        timedelta(hours=1), description="End a run after this long."
    )
    overlap: Literal["skip", "queue", "allow", "replace"] = Field(
        "skip", description="What an occurrence does while the last one is still running."
    )
    catch_up: Literal["once", "all", "skip"] = Field(
        "once", description="Which occurrences run after a time with no beat."
    )
    max_lateness: Annotated[Duration, at_least("1s")] | None = Field(
        None, description="Record an occurrence as missed when it is later than this."
    )
    on_lost: Literal["rerun", "report"] | None = Field(
        None, description="What happens to a run whose worker dies. The default is rerun."
    )
    jitter: Duration | None = Field(None, description="Delay each occurrence by up to this long.")
    pool: Pool = Field(DEFAULT_POOL, description="Run only on the workers of this pool.")
    workdir: _Path | None = Field(None, description="Default: the script's folder, else the worker's HOME.")
    env: dict[_Variable, Annotated[Text, at_most(32_000)] | None] = Field(
        {}, description="Variables to set. One with no value is passed on from the worker."
    )
    args: dict[Text, JsonValue] = Field({}, description="Keyword arguments for the function.")
    inline: bool = Field(False, description="Call the function in the worker's own process.")
    model: Annotated[_Filled, at_most(1000)] | None = Field(
        None, description="The agent's model, as PROVIDER:MODEL."
    )


class JobSpec(JobFields):
    """A job as its owner describes it."""

    model_config = ConfigDict(extra="forbid")

    origin: Target | None = Field(None, description="The chat that the job was made from.")
    repeat: Annotated[int, Field(ge=1, le=10**12)] | None = Field(
        None, description="Complete the job after this many scheduled runs."
    )

    @model_validator(mode="after")
    def _check_action(self) -> Self:
        given = [action for action in ACTIONS if getattr(self, action)]
        if not given:
            raise ValueError("A job needs something to do: give a command, a script, a call or a prompt.")
        if len(given) > 1 and given != ["script", "prompt"]:
            raise ValueError(f"A job does one thing: give only one of {' and '.join(given)}.")
        for option, action in NEEDS.items():
            if getattr(self, option) and action not in given:
                raise ValueError(f"{option} applies only to a job with a {action}; remove it.")
        return self


# Options that mean nothing without a certain action.
NEEDS = {"args": "call", "inline": "call", "model": "prompt"}


class Definition(JobSpec):
    """A job as it is stored."""

    model_config = ConfigDict(extra="ignore")

    rule: Rule

    def shown(self) -> dict[str, Any]:
        """The fields of `JobFields`, with their secrets masked."""
        return {name: masked(getattr(self, name)) for name in JobFields.model_fields}


class Repeat(Model):
    times: int | None
    completed: int


class _Identified(Model):
    id: str


class Job(JobFields, _Identified):
    """A job and how it has fared. Secrets in it are masked."""

    state: JobState
    origin: Target | None
    repeat: Repeat
    created_at: Moment
    next_run_at: Moment | None
    last_run_at: Moment | None
    last_status: RunState | None
    last_error: str | None
    last_delivery_error: str | None
    failures: int = Field(description="Runs that have failed in a row.")
    undelivered: int = Field(description="Entries that have not arrived, the dead ones included.")
    dead: int = Field(description="Entries that were given up on.")
    problems: list[str] = Field([], description="What keeps its results from arriving, each with its fix.")
    notices: list[str] = Field([], description="What the caller should know about the change just made.")
