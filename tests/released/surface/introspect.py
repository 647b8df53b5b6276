"""Prints what can be seen only from inside Python. The interpreter of the Matins in question runs this as a script.

It needs two private names: the function that builds the commands, and the one that reads the settings.
"""

import inspect
import json
import os
from importlib import import_module
from importlib.metadata import metadata
from typing import Literal, get_args, get_origin
from unittest import mock

import celery
import pydantic
import typer

import matins
from matins.cli.app import build_app

try:
    from matins.core.settings import load_settings
except ModuleNotFoundError:
    load_settings = import_module("matins.settings").load_settings  # where 7da1846 has it

URL = "https://example.org/probe"
VARIABLES = {
    **dict.fromkeys(("TELEGRAM_BOT_TOKEN", "SLACK_BOT_TOKEN", "DISCORD_BOT_TOKEN"), "token"),
    **dict.fromkeys(("MATRIX_ACCESS_TOKEN", "NTFY_TOKEN", "MATINS_WEB__TOKEN"), "token" * 8),
    **dict.fromkeys(
        ("SLACK_WEBHOOK_URL", "DISCORD_WEBHOOK_URL", "MATRIX_HOMESERVER", "NTFY_SERVER_URL"), URL
    ),
    **{f"{name}_HOME_CHANNEL": "1" for name in ("TELEGRAM", "SLACK", "DISCORD", "MATRIX", "NTFY")},
    **dict.fromkeys(("MATRIX_HOME_ROOM", "NTFY_TOPIC"), "1"),
    **dict.fromkeys(("EMAIL_ADDRESS", "EMAIL_HOME_ADDRESS"), "me@example.org"),
    "EMAIL_SMTP_HOST": "example.org",
    "SMTP_URL": "smtp://example.org",
    "MATINS_REDIS_URL": "redis://example.org",
    "MATINS_DELIVERY__LADDER": "1m,5m",
    "MATINS_DESTINATIONS__OPS": "ntfy:ops",
    "MATINS_CONFIG": "other.toml",
}


def command_line(owner, command):
    yield owner
    context = typer.Context(command, **command.context_settings)
    position = 0
    for parameter in command.get_params(context):
        if parameter.param_type_name == "argument":
            position += 1
            name = f"ARGUMENT{position}"
        else:
            name = max(parameter.opts, key=len)
            yield from (f"{owner} {name} is also {other}" for other in parameter.opts if other != name)
            yield from (f"{owner} {name} is undone by {other}" for other in parameter.secondary_opts)
            yield f"{owner} {name} {'is a flag' if parameter.is_flag else 'takes a value'}"
            # A job's options are plain text to the parser, and offer their choices for completion.
            yield from (f"{owner} {name} = {each.value}" for each in parameter.shell_complete(context, ""))
        yield f"{owner} {name}"
        if get_origin(kind := parameter.type_descriptor.annotation) is Literal:
            yield from (f"{owner} {name} = {choice}" for choice in get_args(kind))
        if parameter.required:
            yield f"{owner} requires {name}"
        if parameter.multiple:
            yield f"{owner} {name} repeats"
        if isinstance(parameter.default, str | int) and parameter.default:
            yield f"{owner} {name} defaults to {parameter.default}"
    for name, each in getattr(command, "commands", {}).items():
        yield from command_line(f"{owner} {name}", each)


def signature(owner, function):
    yield owner
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(parameters, 1):
        if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            yield f"{owner} takes {each.kind.description} arguments"
            continue
        if each.kind is not each.POSITIONAL_ONLY:
            yield f"{owner} takes {each.name} by name"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{owner} takes {each.name} at position {position}"
        if each.default is each.empty:
            yield f"{owner} requires {each.name}"
        else:
            yield f"{owner} {each.name} defaults to {each.default!r}"


def python_class(owner, kind):
    yield owner
    if issubclass(kind, pydantic.BaseModel):
        yield f"{owner} is a pydantic model"
        yield from (f"{owner}.{name}" for name, field in kind.model_fields.items() if not field.exclude)
    elif inspect.isfunction(kind.__init__):
        yield from signature(f"{owner}()", kind.__init__)
    if issubclass(kind, Exception):
        public = [base for base in kind.__mro__[1:] if base is Exception or base.__name__ in matins.__all__]
        yield from (f"{owner} is a kind of {base.__name__}" for base in public)
    inherited = {*dir(pydantic.BaseModel), *dir(Exception)}
    for name in set(dir(kind)) - inherited:
        if not name.startswith("_") or name in ("__enter__", "__exit__"):
            member = getattr(kind, name)
            is_method = inspect.isfunction(member) and not name.startswith("_")
            yield from signature(f"{owner}.{name}()", member) if is_method else [f"{owner}.{name}"]


def python_names():
    for module in map(import_module, ("matins", "matins.context", "matins.plugins")):
        for name in module.__all__:
            owner, value = f"python {module.__name__}.{name}", getattr(module, name)
            if inspect.isclass(value):
                yield from python_class(owner, value)
            else:
                yield from signature(f"{owner}()", value) if callable(value) else [owner]
    if isinstance(import_module("matins.celery").app, celery.Celery):
        yield "python matins.celery:app is a Celery app"
    yield from (f"package extra {name}" for name in metadata("matins").get_all("Provides-Extra"))


def client_options(client):
    """`add` and `edit` hide theirs behind **options, so each is tried."""
    job = client.add("manual", command="true")
    needed = {"schedule": "manual", "command": "true"}
    for name in [*matins.Job.model_fields, "paused", "unpin"]:
        given = needed | {name: needed.get(name)}
        if accepts(client.add, **given):
            yield f"python matins.Matins.add() takes {name} by name"
        if accepts(client.edit, job, **given):
            yield f"python matins.Matins.edit() takes {name} by name"


def plug_ins(client):
    for name in ("True", "False", *import_module("matins.plugins").__all__):
        [receipt] = client.send(f"probe:{name}", "Hello")
        yield f"plug-in of the group matins.adapters: {name} means {receipt.outcome}"
    if "home-chat" in client.send("probe", "Hello")[0].answer:
        yield "plug-in home comes from NAME_HOME_CHANNEL"
    if "a-thread" in client.send("probe:chat:a-thread", "Hello")[0].answer:
        yield "plug-in is given metadata.thread_id"
    if not accepts(client.add, "manual", command="true", deliver=["probe:invalid"]):
        yield "plug-in check() can refuse an address"


def accepts(method, *arguments, **options):
    try:
        method(*arguments, **options)
    except matins.InputError:
        return False
    return True


def settings():
    def read(**variables):
        with mock.patch.dict(os.environ, {"MATINS_HOME": os.environ["MATINS_HOME"], **variables}, clear=True):
            return dict(leaves(load_settings().model_dump(mode="json")))

    defaults = read()
    for key, value in defaults.items():
        yield f"setting {key}"
        yield f"setting {key} defaults to {json.dumps(value)}"
    with open("other.toml", "w") as file:  # noqa: PTH123
        file.write('[agent.mcp.NAME]\ncommand = "server"\n')
    for variable, value in VARIABLES.items():
        changed = [key for key, now in read(**{variable: value}).items() if now != defaults.get(key, ...)]
        yield from (f"setting {key} is read through {variable}" for key in changed)


def leaves(table, prefix=""):
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


if __name__ == "__main__":
    with matins.Matins() as client:
        tried = [*client_options(client), *plug_ins(client)]
    commands = command_line("command matins", typer.main.get_command(build_app()))
    print(*tried, *commands, *python_names(), *settings(), sep="\n")
