"""The list of commands."""

from collections import Counter
from functools import partial
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from matins.cli.summaries import docstring_of
from matins.core import distribution
from matins.core.errors import InputError

# Each command's module and function. Only the one that was typed is loaded, so that it starts sooner.
_GROUPS = {
    "Start here": "roles.demo roles.up roles.down status.status status.doctor",
    "Jobs": "editing.add jobs.list_ jobs.show editing.edit editing.clone "
    "pausing.pause pausing.resume removing.remove schedules.next_",
    "Files": "importing.import_ files.apply files.export files.schema",
    "Runs": "runs.run calls.enqueue runs.backfill runs.cancel runs.runs runs.output results.files "
    "results.stats incidents.incidents",
    "Steps": "steps.steps steps.retry steps.step steps.sleep",
    "Questions": "questions.questions questions.answer questions.approve questions.reject questions.reply "
    "questions.ask",
    "Delivery": "deliveries.deliveries deliveries.redeliver deliveries.discard deliveries.inbox deliveries.send "
    "deliveries.secret",
    "Many jobs, many owners": "limits.group limits.tenant audit.audit",
    "Operating": "operations.backup operations.restore operations.service web.token web.trigger web.ping_url",
    "One role, on any machine": "roles.beat roles.worker roles.deliver web.web web.mcp roles.flower",
}
_COMMANDS = {
    path.partition(".")[2].rstrip("_").replace("_", "-"): (panel, path)
    for panel, paths in _GROUPS.items()
    for path in paths.split()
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
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        typed = [] if ctx.resilient_parsing else self.make_parser(ctx).parse_args(list(args))[2]
        for parameter, count in Counter(typed).items():
            if count > 1 and not (parameter.multiple or getattr(parameter, "is_flag", False)):
                _given_twice(parameter.opts[0])
        return super().parse_args(ctx, args)


def _given_twice(flag: str) -> None:
    from matins.cli.terminal import warn

    if flag in ("--command", "--script", "--call", "--task", "--prompt"):
        joined = " Join the commands with &&, or add" if flag == "--command" else " Add"
        raise InputError(
            f"{flag} is given twice, and a job does one thing.{joined} a second job with --after."
        )
    warn([f"{flag} is given more than once, and only the last one counts."])


class _Group(_PlainHelp, TyperGroup):
    pass


def _print_version(asked: bool) -> None:
    if asked:
        print(distribution.NAME, distribution.version())
        raise typer.Exit


def _matins(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Cron for AI agents and scripts that you always hear back from.

    matins add "every 5m" --command "df -h" --name disk
    matins up
    """


def build_app(typed: str | None = None) -> typer.Typer:
    """With every command, unless `typed` names one. If it asks for help, they have only their descriptions."""
    app = typer.Typer(
        cls=_Group,
        no_args_is_help=True,
        pretty_exceptions_enable=False,  # they would print local variables, secrets among them
        rich_markup_mode="rich",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_matins)
    for name in [typed] if typed in _COMMANDS else _COMMANDS:
        panel, path = _COMMANDS[name]
        module, _, function = path.partition(".")
        extras = {"allow_extra_args": True, "ignore_unknown_options": True} if name == "flower" else None
        register = partial(app.command, name, cls=_Command, rich_help_panel=panel, context_settings=extras)
        if typed in ("-h", "--help"):
            register(help=docstring_of(module, function))(lambda: None)
        else:
            register()(getattr(import_module(f"matins.cli.{module}"), function))
    return app
