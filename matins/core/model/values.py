"""The kinds of value that a job's fields and the settings hold, each with its check."""

import json
import re
import shlex
from collections.abc import Callable
from datetime import date
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue, TypeAdapter

from matins.core.model.base import CommaSeparated, Text, at_most, check_text, did_you_mean, quoted
from matins.core.model.target import Target
from matins.core.model.title import check_title

TOOLS = {
    "web": ("web_fetch",),
    "search": ("web_search",),
    "notes": ("save_note",),
    "send_message": ("send_message",),
    "ask": ("ask",),
    "files": ("list_files", "read_file", "write_file", "attach_file"),
    "shell": ("shell",),
    "schedule": ("schedule_job", "list_jobs", "edit_job", "remove_job"),
    "history": ("job_overview", "list_runs", "read_run_output", "list_incidents"),
}
TOOLSETS = tuple(TOOLS)
START = "start"  # what `--approve` names, besides toolsets and tools
_Seconds = Annotated[int | float, Field(gt=0, le=10**9)]
TASK_OPTIONS: dict[str, Any] = {  # as Celery names them
    "priority": Annotated[int, Field(ge=0, le=255)],
    **dict.fromkeys(("expires", "countdown", "time_limit", "soft_time_limit"), _Seconds),
    **dict.fromkeys(("exchange", "routing_key"), str),
    "headers": dict[str, JsonValue],
    "ignore_result": bool,
}
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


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


def _exit_codes(value: object) -> object:
    items = value if isinstance(value, list | tuple) else [value]
    return [code for each in items for code in (each.split(",") if isinstance(each, str) else [each])]


def _path_as_text(value: object) -> object:
    return value.__fspath__() if hasattr(value, "__fspath__") else value


def _date_as_text(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else value


def joined_schedules(value: object) -> object:
    return (
        "; ".join(value)
        if isinstance(value, list) and all(isinstance(each, str) for each in value)
        else value
    )


Filled = Annotated[Text, AfterValidator(_not_blank)]
Schedule = Annotated[Text, BeforeValidator(joined_schedules)]
DateOrTime = Annotated[Filled, at_most(1000), BeforeValidator(_date_as_text)]
Targets = Annotated[list[Annotated[Text, at_most(4000)]], BeforeValidator(_listed)]
FilePath = Annotated[Filled, at_most(4000), BeforeValidator(_path_as_text)]
Function = Annotated[
    Text,
    at_most(1000),
    AfterValidator(
        _matching(r"[\w.-]+:[\w.]+", "names no function; write module:function, as in reports:build")
    ),
]
Variable = Annotated[
    str,
    AfterValidator(_matching(r"[A-Za-z_][A-Za-z0-9_]{0,199}", "is not a variable's name; write NAME=VALUE")),
]
check_pool = _matching(r"[A-Za-z0-9_-]{1,64}", "is not a pool's name; use letters, digits, - and _")
Pool = Annotated[str, AfterValidator(check_pool)]


DEFAULT_TENANT = "default"
check_tenant = _matching(
    r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}", "is not a tenant's name; use up to 64 letters, digits, and - _ . @"
)
TenantName = Annotated[str, AfterValidator(check_tenant)]
check_tag = _matching(
    r"\w[\w.:/=@+-]{0,63}", "is not a tag; use up to 64 letters, digits, and - _ . : / = @ +"
)
Tags = Annotated[
    list[Annotated[str, AfterValidator(check_tag)]],
    Field(max_length=20),
    AfterValidator(lambda tags: list(dict.fromkeys(tags))),
    CommaSeparated,
]


def check_url(url: str, schemes: tuple[str, ...], example: str) -> str:
    try:
        parts = urlsplit(url)
        placed = (
            parts.path
            if parts.scheme == "unix"
            else parts.port != 0 and (parts.hostname or "").encode("idna")
        )
    except ValueError:
        raise ValueError(
            f"its host or port cannot be read; write it like {example}, and percent-encode any password"
        ) from None
    if parts.scheme not in schemes or not placed or not url.isprintable() or " " in url:
        raise ValueError(f"it is not a URL of the right kind; write it like {example}")
    return url


def is_python(name: str) -> bool:
    return re.fullmatch(r"(python|pypy)(\d+(\.\d+)*[dmt]?)?", name, re.IGNORECASE) is not None


def check_interpreter(path: str) -> str:
    if not path.startswith(("/", "~")):
        raise ValueError("give its whole path, from / or ~, as in ~/project/.venv/bin/python")
    if not is_python(name := PurePosixPath(path).name):
        raise ValueError(f"{quoted(name)} is not a Python that prints; name one such as python or python3.12")
    return path


def command_words(template: str) -> list[str]:
    """An outside agent's command. The prompt must be a word of its own, or a shell might be reading it."""
    words = shlex.split(template)
    for before, word in zip(["", *words], words, strict=False):
        shell_option = re.fullmatch(r"-\w*c", before) and any(each.endswith("sh") for each in words)
        if "{prompt}" in word and (
            shell_option or not before or not re.fullmatch(r"(-[\w-]+=)?\{prompt\}", word)
        ):
            raise ValueError(
                "{prompt} must be an argument of its own and not a shell's code, as in: agent -p {prompt}"
            )
    return words


def _check_command(template: str) -> str:
    command_words(template)
    return template


def _check_toolset(name: str) -> str:
    if name not in (*TOOLSETS, "none") and not re.fullmatch(r"mcp:[\w-]{1,64}", name):
        hint = did_you_mean(name, TOOLSETS) or f" Choose from: {', '.join(TOOLSETS)}, mcp:NAME or none."
        raise ValueError(f"{quoted(name)} is not a toolset.{hint}")
    return name


def _check_key_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,199}", name):  # not quoted, since it may be the key itself
        raise ValueError(
            "give the name of a variable that holds the key, such as LOCAL_API_KEY, and not the key"
        )
    return name


def _check_header_value(value: str) -> str:
    if not re.fullmatch(r"[ -~]{1,8000}", value):  # not quoted, since it may be a secret
        raise ValueError("a header's value is one line of ASCII")
    return value.strip()


def _check_origin(origin: Target) -> Target:
    check_text(str(origin))
    return origin


def _check_glob(pattern: str) -> str:
    if pattern.startswith(("/", "~")) or ".." in PurePosixPath(pattern).parts:
        raise ValueError(
            f"{quoted(pattern)} leads out of the workdir; write it like 'out/*.png', and give --workdir"
        )
    return pattern


def several(value: str | list[str] | None) -> list[str]:
    """The values of an option that is text for one, and a list for more."""
    return [value] if isinstance(value, str) else value or []


def _one_or_more(names: list[str]) -> str | list[str] | None:
    """One is text, as it has always been."""
    distinct = list(dict.fromkeys(names))
    return distinct if len(distinct) > 1 else next(iter(distinct), None)


def _listed_dates(value: object) -> object:
    return list(map(_date_as_text, value if isinstance(value, list | tuple) else [value]))


def _listed_words(value: object) -> object:
    words = value if isinstance(value, list | tuple) else [value]
    return [str(each) if type(each) in (int, float) else _path_as_text(_date_as_text(each)) for each in words]


def _from_json(value: object) -> object:
    try:
        return json.loads(value) if isinstance(value, str) else list(value) if type(value) is tuple else value
    except (ValueError, RecursionError):
        raise ValueError("""it is not JSON; write a list, such as '[7, "eu"]'""") from None


def _check_task_options(given: dict[str, JsonValue]) -> dict[str, JsonValue]:
    checked = {}
    for name, value in given.items():
        if (kind := TASK_OPTIONS.get(name)) is None:
            hint = did_you_mean(name, TASK_OPTIONS) or f" Choose from: {', '.join(TASK_OPTIONS)}."
            raise ValueError(f"{quoted(name)} is not an option of a task.{hint}")
        try:
            checked[name] = TypeAdapter(kind).validate_python(value)
        except ValueError:
            wanted = {"priority": "0 to 255", "headers": "a table", "ignore_result": "true or false"}.get(
                name, "text" if kind is str else "seconds"
            )
            raise ValueError(f"{name} should be {wanted}") from None
    return checked


def is_powerful(toolset: str) -> bool:
    return toolset in ("shell", "files", "schedule", "history") or toolset.startswith("mcp:")


def granted(own: list[str] | None, default: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(default if own is None else own) if name != "none"]


Name = Annotated[Text, AfterValidator(_check_name), AfterValidator(_not_blank)]
Names = Annotated[list[Annotated[Filled, at_most(1000)]], Field(max_length=20), BeforeValidator(_listed)]
HttpUrl = Annotated[
    Text, AfterValidator(lambda url: check_url(url.strip(), ("http", "https"), "https://host/path"))
]
KeyVariable = Annotated[str, AfterValidator(_check_key_variable)]
Interpreter = Annotated[FilePath, AfterValidator(check_interpreter)]
AgentCommand = Annotated[Filled, at_most(4000), AfterValidator(_check_command)]
Toolsets = Annotated[list[Annotated[str, AfterValidator(_check_toolset)]], CommaSeparated]
_check_approvable = _matching(r"(mcp:)?[\w./-]{1,128}", "is not start, a toolset or a tool's name")
Approvals = Annotated[
    list[Annotated[str, AfterValidator(_check_approvable)]], Field(max_length=100), CommaSeparated
]
Title = Annotated[Name, AfterValidator(check_title)]
Globs = Annotated[
    list[Annotated[Filled, at_most(1000), AfterValidator(_check_glob)]],
    Field(max_length=20),
    BeforeValidator(_listed_words),
]
_names = TypeAdapter(Names, config=ConfigDict(defer_build=True))
OneOrMore = Annotated[
    str | list[str] | None,
    BeforeValidator(lambda names: names and _one_or_more(_names.validate_python(names))),
]
Words = Annotated[
    list[Annotated[Text, at_most(32_000)]], Field(max_length=100), BeforeValidator(_listed_words)
]
Dates = Annotated[
    list[Annotated[Filled, at_most(1000)]],
    Field(max_length=1000),
    CommaSeparated,
    BeforeValidator(_listed_dates),
]
_check_host = _matching(
    r"[\w.-]{1,253}", "is not a host's name; write it like example.org, with no scheme, port or *"
)
Hosts = Annotated[list[Annotated[str, AfterValidator(_check_host)]], Field(max_length=100), CommaSeparated]
_check_header = _matching(r"[A-Za-z0-9_-]{1,100}", "is not a header's name; write NAME=VALUE")
Headers = dict[
    Annotated[str, AfterValidator(_check_header)], Annotated[str, AfterValidator(_check_header_value)]
]
Origin = Annotated[Target, AfterValidator(_check_origin)]
Count = Annotated[int, Field(ge=1, le=10**12)]
Dollars = Annotated[float, Field(gt=0, le=1e9)]
ExitCodes = Annotated[
    list[Annotated[int, Field(ge=0, le=255)]], Field(max_length=256), BeforeValidator(_exit_codes)
]
_check_module = _matching(r"\w+(\.\w+)*", "is not a module's name; write it like django or shop.reports")
Modules = Annotated[
    list[Annotated[str, AfterValidator(_check_module)]], Field(max_length=100), CommaSeparated
]
TaskArguments = Annotated[list[JsonValue], BeforeValidator(_from_json)]
TaskOptions = Annotated[dict[str, JsonValue], AfterValidator(_check_task_options)]
