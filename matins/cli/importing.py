"""`matins import`."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from zoneinfo import ZoneInfo

import typer

from matins.cli.common import AsJson, client
from matins.cli.files import DryRun, Interpreter
from matins.cli.terminal import Cell, console, counted, print_json, print_table, say, state, tell
from matins.core.errors import InputError
from matins.core.model.time import Moment, instant, moment, rfc3339
from matins.core.schedule.line import occurrences
from matins.core.schedule.timeline import timeline
from matins.core.schedule.zones import zone_name

if TYPE_CHECKING:
    from matins.client.importers.importing import Report
    from matins.client.lookup import JobWithRule

_LARGE = 2000
_MOST_SHOWN = 200


def import_(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]",
            help="A crontab, a jobs.json or its home folder; - reads standard input.",
            readable=False,
        ),
    ] = None,
    celery: Annotated[
        str | None, typer.Option(metavar="MODULE:APP", help="In place of a file: this Celery app's schedule.")
    ] = None,
    interpreter: Interpreter = None,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Its beat has stopped: fire what has fallen due since.")
    ] = False,
    zone: Annotated[
        str | None,
        typer.Option(
            "--tz",
            metavar="ZONE",
            help="For jobs that name none. Default: their source's, else this machine's.",
        ),
    ] = None,
    format: Annotated[
        Literal["hermes", "openclaw", "crontab", "system-crontab"] | None,
        typer.Option(
            metavar="NAME", help="hermes, openclaw, crontab or system-crontab. Default: told from the file."
        ),
    ] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Bring jobs over from cron, Celery beat, Hermes Agent or OpenClaw. The source is only read.

    matins import ~/.hermes --dry-run
    matins import /etc/crontab --tz Europe/Berlin
    matins import --celery shop.celery:app --interpreter .venv/bin/python --dry-run
    """
    from matins.client.importers.celery_beat import read_celery
    from matins.client.importers.reading import read_jobs

    gc.disable()  # all that it makes lives to the end, and collecting among it would take ever longer
    matins = client()
    if file and not (celery or interpreter or take_over):
        source, found = read_jobs(file, zone and zone_name(zone), format)
    elif celery and not (file or zone or format):
        source, found = (
            "celery",
            read_celery(celery, interpreter, matins.settings.celery, take_over=take_over),
        )
    else:
        raise InputError(
            "Give either a file, with any --tz and --format; or --celery, with any --interpreter and --take-over."
        )
    with _progress(len(found)) as advance:
        report = matins.importer(source).run(found, dry=dry_run, on_progress=advance)
    if as_json:
        imported = [
            each.job.model_dump(mode="json")
            | ({"next_times": list(map(rfc3339, _coming(each)))} if dry_run else {})
            for each in report.imported
        ]
        problems = [each.model_dump() for each in report.problems]
        print_json({"imported": imported, "problems": problems, "already_imported": report.already})
    else:
        _print_report(report, dry_run)
    if report.problems and not (report.imported or report.already):
        raise typer.Exit(1)


def _coming(imported: "JobWithRule") -> list[Moment]:
    """A paused job's too: they are what it would do once resumed."""
    job, rule = imported
    left = (
        0 if job.state == "completed" else job.repeat.times - job.repeat.completed if job.repeat.times else 3
    )
    times = occurrences(timeline(rule, job.timezone), instant(job.created_at))
    return [moment(at, ZoneInfo(job.timezone)) for at in islice(times, min(left, 3))]


def _print_report(report: "Report", dry_run: bool) -> None:
    shown = report.imported[: None if dry_run else _MOST_SHOWN]
    rows: list[list[Cell]] = [
        [
            job.id,
            job.name or (job.command or job.prompt or "", "dim"),
            job.schedule,
            state(job.state),
        ]
        for job, _ in shown
    ]
    details: list[list[Cell]] = [
        [(", ".join(f"{each:%a %Y-%m-%d %H:%M:%S %Z}" for each in times), "dim")]
        if dry_run and (times := _coming(imported))
        else []
        for imported in shown
    ]
    if rows:
        print_table(["ID", "NAME", "SCHEDULE", "STATE"], rows, ["NAME", "SCHEDULE"], details)
        say()
    for where, problems in groupby(report.problems[:_MOST_SHOWN], lambda each: each.where):
        tell((where[0].upper() + where[1:], "bold"))
        for problem in problems:
            tell(("  !", "yellow"), problem.message)
    if len(report.problems) > _MOST_SHOWN:
        tell(f"… and {len(report.problems) - _MOST_SHOWN:,} more. --json has them all.")
    paused = sum(job.state == "paused" for job, _ in report.imported)
    parts = [
        f"{'Would import' if dry_run else 'Imported'} {counted(len(report.imported), 'job')}"
        + f", {paused:,} paused" * bool(paused),
        f"{len(report.already):,} had been imported before, and stay as they are" * bool(report.already),
        counted(len(report.problems), "problem") * bool(report.problems),
    ]
    say("; ".join(filter(None, parts)) + ".")
    if not (report.imported or report.already or report.problems):
        tell("Its input holds no job.")
    if report.imported and not dry_run:
        tell(
            "Turn them off at their source, or they will run twice."
            + " `matins resume JOB` starts a paused one." * bool(paused)
        )


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    if total >= _LARGE and sys.stderr.isatty():
        from rich.progress import Progress

        with Progress(console=console(stderr=True), transient=True) as progress:
            task = progress.add_task("Reading jobs", total=total)
            yield lambda: progress.advance(task)
        return
    counter = count(1)

    def advance() -> None:
        if (done := next(counter)) % max(total // 10, _LARGE) == 0:
            tell(f"Read {done:,} of {total:,} jobs.")

    yield advance
