"""`matins files` and `matins stats`."""

from pathlib import Path
from typing import Annotated

import typer

from matins.cli.common import AnyJob, AsJson, Tag, Tenant, client
from matins.cli.terminal import Cell, counted, print_json, print_table, say, tell
from matins.core.model.file import spelled_size
from matins.core.model.job import within_tenant
from matins.core.model.run import dollars
from matins.core.model.stats import Totals
from matins.core.model.time import SECOND, humanize


def files(
    which: Annotated[str, typer.Argument(metavar="RUN", help="A run's id; or a job, for its latest run.")],
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write them into this folder.", readable=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List a run's files, or fetch them.

    matins files report --save out
    """
    matins = client()
    found = matins.files(run_id := matins.run_or_latest(which).id, save=save)
    if as_json:
        print_json(found)
    elif found:
        print_table(
            ["NAME", "SIZE", "TYPE"],
            [[each.name, spelled_size(each.size), each.media_type] for each in found],
            ["NAME"],
        )
        if save:
            say(f"Saved {counted(len(found), 'file')} in {save}.")
    else:
        tell(f"Run {run_id} has no files.")


def stats(
    job: AnyJob = None,
    since: Annotated[
        str, typer.Option(metavar="TIME", help="A span or a date. Days are UTC's, and 400 are kept.")
    ] = "30d",
    tag: Tag = None,
    tenant: Tenant = None,
    as_json: AsJson = False,
) -> None:
    """Count each job's runs, failures, time and cost; or one job's, day by day.

    matins stats
    matins stats report --since 7d
    """
    found = client().stats(job, since=since, tag=tag, tenant=tenant)
    if as_json:
        print_json(found)
    elif any(each.runs for each in found):
        rows = [_row(str(day.day), day) for each in found for day in each.days]
        rows += [
            _row("in all" if job else within_tenant(each.tenant, each.job_name or each.job_id), each)
            for each in found
        ]
        headings = [
            "DAY" if job else "JOB",
            "RUNS",
            "OK",
            "FAILED",
            "MISSED",
            "SKIPPED",
            "MEAN",
            "LONGEST",
            "TOKENS",
            "COST",
        ]
        print_table(headings, rows, ["JOB"])
    else:
        tell("No run has ended in that time.")


def _row(label: str, totals: Totals) -> list[Cell]:
    tokens = totals.input_tokens + totals.output_tokens
    return [
        label,
        f"{totals.runs:,}",
        f"{totals.ok:,}",
        (f"{totals.failed:,}", "red" if totals.failed else "dim"),
        *(f"{count:,}" if count else None for count in (totals.missed, totals.skipped)),
        *(
            None if span is None else humanize(round(span * SECOND))
            for span in (totals.mean_duration, totals.max_duration)
        ),
        f"{tokens:,}" if tokens else None,
        dollars(totals.cost) if totals.cost else None,
    ]
