"""`matins enqueue`."""

import sys
from functools import partial
from typing import Annotated, Any

import typer

from matins.cli.common import AsJson, client
from matins.cli.options import given, with_job_options
from matins.cli.runs import WAIT, report_run
from matins.core.model.job import NOT_FOR_A_CALL
from matins.core.model.option_rules import NEEDS

_OF_OTHER_ACTIONS = [name for name, actions in NEEDS.items() if "call" not in actions]


@partial(with_job_options, without=[*NOT_FOR_A_CALL, *_OF_OTHER_ACTIONS])
def enqueue(
    function: Annotated[str, typer.Argument(metavar="MODULE:FUNCTION", help="What to call.")],
    delay: Annotated[str | None, typer.Option(metavar="DURATION", help="Call it after this long.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Call it at this time.")] = None,
    key: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A repeat with the same key gives the same run.")
    ] = None,
    wait: Annotated[bool, WAIT] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Call a function once, now or later. It leaves no job in the list.

    matins enqueue reports:build --arg customer:=7 --key report-7 --delay 10m
    """
    sys.path.append("")  # so that a module in this folder is found, and gives the workdir
    matins = client()
    started = matins.enqueue(function, key=key, delay=delay, at=at, **given(options))
    report_run(matins, started, wait=wait, as_json=as_json)
