"""Commands about steps."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from matins.cli.common import AsJson, RunId, client
from matins.cli.run_views import waiting_line
from matins.cli.runs import WAIT, report_run
from matins.cli.terminal import brief, print_json, print_table, relative, state, tell, warn
from matins.core.model.step import Step
from matins.core.model.time import humanize, millis
from matins.core.steps.shell import run_sleep, run_step


def steps(
    which: Annotated[str, typer.Argument(metavar="RUN", help="A run's id; or a job, for its latest run.")],
    as_json: AsJson = False,
) -> None:
    """List a run's steps, in order.

    matins steps 3f9c2a7be01d44a8
    """
    matins = client()
    run = matins.run_or_latest(which)
    found = matins.steps(run.id)
    if as_json:
        print_json(found)
        return
    rows = [
        [
            each.label,
            state(each.state),
            str(each.attempts),
            relative(each.started_at),
            _took(each),
            brief(each.error) if each.error else " ".join((each.value or "").split()),
        ]
        for each in found
    ]
    if rows:
        print_table(
            ["STEP", "STATE", "ATTEMPTS", "STARTED", "TOOK", "RESULT"], rows, flexible=["STEP", "RESULT"]
        )
    else:
        tell(f"Run {run.id} has taken no steps.")
    if run.wake_at:
        tell(waiting_line(run))


def retry(
    run_id: RunId,
    from_step: Annotated[
        str | None, typer.Option("--from", metavar="STEP", help="Run this step and all later ones again.")
    ] = None,
    wait: Annotated[bool, WAIT] = False,
    as_json: AsJson = False,
) -> None:
    """Go on with a run that failed, as a new run that keeps its finished steps.

    matins retry 3f9c2a7be01d44a8 --wait
    matins retry 3f9c2a7be01d44a8 --from fetch
    """
    matins = client()
    run = matins.retry(run_id, from_step=from_step)
    others = (each for each in matins.runs(run.job_id) if each.retry_of == run.retry_of and each.id != run.id)
    if other := next(others, None):
        warn([f"Run {other.id} ({other.state}) was a retry of it too. What that did is done again."])
    report_run(matins, run, wait=wait, as_json=as_json)


# These two give the help. To start sooner, `main` hands their arguments straight to `core/steps/shell.py`.
def step(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What to call the step.")],
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND", help="A program and its arguments.")],
    retries: Annotated[int, typer.Option(metavar="N", help="Try this many more times if it fails.")] = 0,
    retry_wait: Annotated[
        float, typer.Option(metavar="SECONDS", help="The first wait. It then doubles.")
    ] = 1,
) -> None:
    """In a job's script: run a command once. A later attempt only prints what it printed.

    matins step fetch -- ./fetch.sh
    """
    raise typer.Exit(run_step(name, command, retries, retry_wait))


def sleep(
    span: Annotated[str, typer.Argument(metavar="DURATION", help="Or a time with its offset.")],
) -> None:
    """In a job's script: wait, holding no process. The script then starts again from the top.

    matins sleep 2h
    """
    raise typer.Exit(run_sleep(span))


def _took(step: Step) -> str | None:
    if step.state == "error" and not step.finished_at:
        return None
    return humanize(max(millis((step.finished_at or datetime.now(UTC)) - step.started_at), 0))
