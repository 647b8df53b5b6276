"""The list of commands."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from matins.cli import deliveries, incidents, jobs, roles, runs, status

_GROUPS: dict[str, dict[str, Any]] = {
    "Start here": {
        "demo": roles.demo,
        "up": roles.up,
        "down": roles.down,
        "status": status.status,
        "doctor": status.doctor,
    },
    "Jobs": {
        "add": jobs.add,
        "list": jobs.list_jobs,
        "show": jobs.show,
        "edit": jobs.edit,
        "pause": jobs.pause,
        "resume": jobs.resume,
        "remove": jobs.remove,
        "next": jobs.next_times,
    },
    "Runs": {
        "run": runs.run,
        "cancel": runs.cancel,
        "runs": runs.runs,
        "output": runs.output,
        "incidents": incidents.incidents,
    },
    "Delivery": {
        "deliveries": deliveries.deliveries,
        "redeliver": deliveries.redeliver,
        "discard": deliveries.discard,
        "inbox": deliveries.inbox,
        "send": deliveries.send,
        "secret": deliveries.secret,
    },
    "One role, on any machine": {
        "beat": roles.beat,
        "worker": roles.worker,
        "deliver": roles.deliver,
        "flower": roles.flower,
    },
}


class _PlainHelp:
    def format_help(self: Any, ctx: Any, formatter: Any) -> None:
        for parameter in self.get_params(ctx):
            if getattr(parameter, "is_flag", False) or parameter.param_type_name == "argument":
                vars(parameter)["display_type_rich"] = lambda ctx: (
                    None
                )  # <bool> reads as if a flag took a value
        super().format_help(ctx, formatter)  # type: ignore[misc]


class _Command(_PlainHelp, TyperCommand):
    pass


class _Group(_PlainHelp, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, secrets among them
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"matins {version('matins')}")
        raise typer.Exit


@app.callback()
def _matins(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Cron for AI agents and scripts that you always hear back from.

    matins add "every 5m" --command "df -h" --name disk
    matins up
    """


for _panel, _commands in _GROUPS.items():
    for _name, _command in _commands.items():
        _extras = {"allow_extra_args": True, "ignore_unknown_options": True} if _name == "flower" else None
        app.command(_name, cls=_Command, rich_help_panel=_panel, context_settings=_extras)(_command)
