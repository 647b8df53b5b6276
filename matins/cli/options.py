"""The options of `add` and `edit`, derived from the job's fields."""

import inspect
import re
from collections.abc import Callable, Collection
from typing import Annotated, Any, TypeVar

import typer

from matins.cli.terminal import warn
from matins.core.errors import InputError
from matins.core.model.job import ACTIONS, FOLLOWING
from matins.core.model.option_rules import AGENT_OPTIONS, NEEDS
from matins.core.model.options import TYPED, Option, options, typed_argument

_F = TypeVar("_F", bound=Callable[..., None])

_FLAGS = {"timezone": "tz", "args": "arg", "skills": "skill", "toolsets": "toolset", "tags": "tag"}
_FLAGS |= {
    name: name[:-1]
    for name in ("skip_dates", "script_args", "monitor_headers", "allowed_hosts", "task_options")
}
_METAVARS = {
    "command": "SHELL",
    "check": "SHELL",
    "ok_exit": "CODE",
    "stale_after": "DURATION",
    "grace": "DURATION",
    "max_skips": "N",
    "script": "PATH",
    "call": "MODULE:FUNCTION",
    "task_args": "JSON",
    "task_options": "NAME=VALUE",
    "preload": "MODULE",
    **dict.fromkeys(("task", "celery", "queue"), "NAME"),
    "timezone": "ZONE",
    "start": "TIME",
    "end": "TIME",
    "quiet_hours": "HOURS",
    "deliver": "TARGET",
    "origin": "TARGET",
    "failure_target": "TARGET",
    "approve": "WHAT",
    "attach": "GLOB",
    "select": "CSS",
    "tags": "TAG",
    "tenant": "NAME",
    "holidays": "PLACE",
    "skip_dates": "DATE",
    "allowed_hosts": "HOST",
    "monitor_headers": "NAME=VALUE",
    "after_wait": "DURATION",
    **dict.fromkeys(("json_path", "env_file", "output_schema"), "PATH"),
    "ask_target": "TARGET",
    "ask_timeout": "DURATION",
    "ladder": "DURATIONS",
    "timeout": "DURATION",
    "max_lateness": "DURATION",
    "jitter": "DURATION",
    "workdir": "PATH",
    "env": "NAME[=VALUE]",
    "args": "NAME=VALUE",
    "interpreter": "PATH",
    "monitor_script": "PATH",
    "daily_budget": "DOLLARS",
    "agent_command": "TEMPLATE",
    **dict.fromkeys((*FOLLOWING, "context_from"), "JOB"),
    **dict.fromkeys(("base_url", "monitor_url"), "URL"),
    **dict.fromkeys(
        ("name", "pool", "concurrency_group", "provider", "api_key_env", "skills", "toolsets"), "NAME"
    ),
    **dict.fromkeys(("repeat", "retries", "pause_after", "max_turns", "max_tokens", "daily_tokens"), "N"),
}


def with_job_options(command: _F, without: Collection[str] = ()) -> _F:
    """Replace the command's `**options` with one option for each field of a job."""
    signature = inspect.signature(command)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    left_out = {*signature.parameters, *without}
    derived = [_parameter(each) for each in options().values() if each.name not in left_out]
    command.__signature__ = signature.replace(parameters=[*own, *derived])  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in [*own, *derived]}
    return command


def given(values: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed, as the client takes them. An empty value means the default."""
    typed: dict[str, Any] = {
        name: "" if value == [""] else value for name, value in values.items() if value not in (None, [])
    }
    for name in ("env", "set_env", *TYPED, "monitor_headers"):
        if name in typed:
            pairs = [_pair(name, text) for text in typed[name] if text]
            typed[name] = last = dict(pairs)
            lost = dict.fromkeys(key for key, value in pairs if last[key] != value)
            warn(
                f"--{flag(name)} {key} is given more than once, and only the last one counts." for key in lost
            )
    return typed


def flag(name: str) -> str:
    return _FLAGS.get(name, name).replace("_", "-")


def _pair(name: str, text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    if name == "monitor_headers" and (header := re.match(r"([\w-]+): ?(.*)", text)):  # as curl takes it
        return header[1], header[2]
    if name in TYPED and key.endswith(":"):
        return typed_argument(key, value)
    if name == "args" and not (key and equals):
        raise InputError("--arg takes a name and a value, as in --arg region=eu.")
    return key, value if equals else None


def _parameter(option: Option) -> inspect.Parameter:
    name, choices = option.name, option.choices
    switch, many = option.shape == "switch", option.shape in ("list", "pairs")
    notes = f" One of: {', '.join(choices)}." if choices else " Repeatable." if many else ""
    notes += f" Default: {option.default}." if option.default else ""
    panel = (
        "Action (give one)"
        if name in ACTIONS
        else "Agent options"
        if name in AGENT_OPTIONS
        else "Task options"
        if NEEDS.get(name) == ("task",)
        else "Job options"
    )
    negatable = switch and name not in ACTIONS
    panel = "Switches" if negatable else panel  # their --no- forms would take a column from all the others
    declared = typer.Option(
        f"--{flag(name)}/--no-{flag(name)}" if negatable else f"--{flag(name)}",
        help=f"{option.description}{notes}",
        metavar=None if switch else _METAVARS.get(name, "CHOICE" if choices else "TEXT"),
        autocompletion=(lambda: choices) if choices else None,
        rich_help_panel=panel,
    )
    kind = bool | None if switch else list[str] | None if many else str | None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, declared]
    )
