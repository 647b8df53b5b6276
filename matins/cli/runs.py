"""Commands about runs."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast, get_args
from zoneinfo import ZoneInfo

import typer

from matins.cli.common import (
    TABLE_ROWS,
    AnyJob,
    AsJson,
    JobName,
    Limit,
    RunId,
    Tag,
    Tenant,
    client,
    say_if_cut,
)
from matins.cli.job_views import label
from matins.cli.options import given
from matins.cli.run_views import Printer, tell_deliveries, tell_unsent, waiting_line
from matins.cli.terminal import (
    Cell,
    absolute,
    brief,
    counted,
    print_json,
    print_table,
    relative,
    say,
    state,
    tell,
    warn,
)
from matins.core.model.job import within_tenant
from matins.core.model.run import MAX_WHOLE, Run, RunState, dollars
from matins.core.model.time import humanize, millis
from matins.core.textfile import read_bytes

if TYPE_CHECKING:
    from matins.client.internal import Client

WAIT = typer.Option("--wait", help="Show its output, and exit 1 unless it ends ok.")


def run(
    job: JobName,
    wait: Annotated[bool, WAIT] = False,
    chain: Annotated[
        bool, typer.Option("--chain", help="As --wait, and then for the runs that follow from it.")
    ] = False,
    trial: Annotated[
        bool, typer.Option("--trial", help="Really run it, but only show what it would send.")
    ] = False,
    input_file: Annotated[
        Path | None,
        typer.Option(
            "--input",
            metavar="FILE",
            help="As a leader or an event would give it; - reads standard input.",
            readable=False,
        ),
    ] = None,
    args: Annotated[
        list[str] | None,
        typer.Option("--arg", metavar="NAME=VALUE", help="For its function, in this run. Repeatable."),
    ] = None,
    key: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A repeat with the same key gives the same run.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a job now. Its schedule stays as it is.

    matins run disk --wait
    matins run report --trial --input sample.csv
    """
    matins, arguments = client(), given({"args": args}).get("args")
    fed = read_bytes(input_file, MAX_WHOLE) if input_file else None
    started = matins.run(job, trial=trial, input=fed, args=arguments, key=key)
    record = matins.job(started.job_id)
    if input_file is None and (record.leaders or record.has_trigger):
        warn(["It usually gets an input, and this run's is empty. To feed it, give --input FILE."])
    if started.state == "queued" and record.overlap != "allow" and (ahead := matins.waiting_ahead(record.id)):
        warn([f"It starts once the run before it has ended. {waiting_line(ahead)}"])
    if chain:
        _report_chain(matins, started, as_json)
    else:
        report_run(matins, started, wait=wait or trial, as_json=as_json)


def _report_chain(matins: "Client", first: Run, as_json: bool) -> None:
    runs = [first]
    for each in runs:  # which grows
        if not as_json:
            tell((f"── {each.job_name or each.job_id}", "bold"))
            with suppress(typer.Exit):
                report_run(matins, each, wait=True, as_json=False)
        runs += map(matins.get_run, matins.wait(each.id).followers)
    runs = [matins.get_run(each.id) for each in runs]
    ran = {each.job_id for each in runs}
    joins = {
        job.id: job
        for id in ran
        for job in matins.followers(id)
        if job.id not in ran and len(job.leaders) > 1 and not first.trial
    }
    warn(f"Job {label(job)} did not start. It runs: {matins.pages.following(job)}." for job in joins.values())
    if as_json:
        print_json(runs)
    if any(each.state != "ok" for each in runs):
        raise typer.Exit(1)


def report_run(matins: "Client", started: Run, *, wait: bool, as_json: bool) -> None:
    printer = Printer()
    warn(matins.monitor.absent_roles(matins.job(started.job_id), needs_beat=False))
    try:
        if wait and not as_json:
            printer.follow(matins, started.id)
        latest = matins.wait(started.id) if wait else started
    except KeyboardInterrupt:
        warn([f"The run goes on. To end it: matins cancel {started.id}"])
        raise
    if as_json:
        print_json(latest)
    elif wait:
        printer.end_line()
        attempt = f", on attempt {latest.attempt}" * (latest.attempt > 1)
        ending = state(latest.state, f" after {_took(latest) or '0s'}{attempt}.")
        tell(f"Run {latest.id} ended:", ending, printer.unsaid(latest))
        if latest.files:
            labels = ", ".join(each.label for each in latest.files)
            tell(f"Files: {labels}. To fetch them: matins files {latest.id} --save .")
        (tell_unsent if latest.trial else tell_deliveries)(matins, latest)
    else:
        say(f"Queued run {latest.id}. To watch it: matins output {latest.id} --follow")
        warn([waiting_line(latest)] if latest.limit else [])
    if wait and latest.state != "ok":
        raise typer.Exit(1)


def backfill(
    job: JobName,
    start: Annotated[
        str, typer.Option("--from", metavar="TIME", help="In the job's zone, unless it has an offset.")
    ],
    end: Annotated[
        str,
        typer.Option("--to", metavar="TIME", help="Included. A date alone means its first moment, 00:00."),
    ],
    as_json: AsJson = False,
) -> None:
    """Run a job for a past range of its occurrences, one after another.

    matins backfill report --from 2026-11-01 --to 2026-11-30T23:59
    """
    matins = client()
    queued, record = matins.backfill(job, start, end), matins.job(job)
    zone = ZoneInfo(record.timezone)
    if as_json:
        print_json(queued)
    else:
        first, last = (absolute(run.scheduled_for.astimezone(zone)) for run in (queued[0], queued[-1]))
        span = f"for {first}" if first == last else f"from {first} to {last}"
        say(f"Queued {counted(len(queued), 'run')}, {span}.")
        say("Each sees its own occurrence in MATINS_SCHEDULED_FOR.")
    warn(matins.backfill_notices(record.id, end) + matins.monitor.absent_roles(record, needs_beat=False))


def cancel(run_id: RunId, as_json: AsJson = False) -> None:
    """Cancel a run, and end all its processes.

    matins cancel 3f9c2a7be01d44a8
    """
    matins = client()
    latest = matins.wait(matins.cancel(run_id).id, timeout=5)
    if as_json:
        print_json(latest)
    elif latest.finished:
        say(f"Run {latest.id} ended:", state(latest.state, "."))
    if not latest.finished:
        warn(
            [
                f"The worker of run {latest.id} has not answered yet. The run ends when it does, or its lease runs out."
            ]
        )


def runs(
    job: AnyJob = None,
    only: Annotated[
        str | None,
        typer.Option(
            "--state",
            metavar="STATE",
            help=f"One of: {', '.join(get_args(RunState))}; or failed, for any failure.",
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Due from then on: a date, a time, or a span such as 24h."),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Due up to then.")] = None,
    grep: Annotated[
        str | None, typer.Option(metavar="TEXT", help="With this in its output or error, in any letter case.")
    ] = None,
    tag: Tag = None,
    tenant: Tenant = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first.

    matins runs disk --limit 5
    matins runs --state error
    matins runs --since 7d --grep timeout
    """
    found = client().runs(
        job,
        state=cast(RunState, only),
        limit=limit or (None if as_json else TABLE_ROWS),
        since=since,
        until=until,
        grep=grep,
        tag=tag,
        tenant=tenant,
    )
    if as_json:
        print_json(found)
    elif found:
        rows = [
            [
                each.id,
                None if job else within_tenant(None if tenant else each.tenant, each.job_name or each.job_id),
                state(each.state, f" x{each.count:,}" if each.count > 1 else ""),
                relative(each.scheduled_for),
                _took(each),
                _usage(each),
                _note(each),
            ]
            for each in found
        ]
        print_table(["RUN", "JOB", "STATE", "DUE", "TOOK", "USED", "NOTE"], rows, flexible=["JOB", "NOTE"])
        say_if_cut(len(found), limit)
    elif since or until or grep or tag or tenant:
        tell("No run that is kept matches.")
    else:
        tell(f"No {only} runs." if only else "No runs yet. To start one now: matins run JOB")


def output(
    which: Annotated[str, typer.Argument(metavar="RUN", help="A run's id; or a job, for its latest run.")],
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the run ends.")] = False,
    transcript: Annotated[
        bool, typer.Option("--transcript", help="Show all that its agent saw and did.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print what a run printed: its result on stdout, and its stderr on stderr.

    matins output disk
    matins output 3f9c2a7be01d44a8 --follow
    """
    matins = client()
    run_id = matins.run_or_latest(which).id
    if as_json:
        print_json(matins.output(matins.wait(run_id).id if follow else run_id))
        return
    if transcript:
        items = matins.output(matins.wait(run_id).id if follow else run_id).transcript
        if not items:
            tell("It has no transcript: no model has been called.")
        for item in items:
            say((f"{item.role.replace('_', ' ')} {item.tool or ''}", "bold cyan"))
            say(f"{item.text}\n")
        return
    printer = Printer()
    if follow:
        printer.follow(matins, run_id)
    else:
        printer.show(matins.output(run_id))
    printer.end_line()
    latest = matins.get_run(run_id)
    if latest.state != "ok":
        tell(f"Run {latest.id}:", state(latest.state, "."), printer.unsaid(latest))


def _took(run: Run) -> str | None:
    if run.started_at is None or run.state == "queued":
        return None
    return humanize(max(millis((run.finished_at or datetime.now(UTC)) - run.started_at), 0))


def _usage(run: Run) -> str | None:
    if run.input_tokens is None:
        return None
    cost = "cost unknown" if run.cost is None else dollars(run.cost)
    return f"{run.input_tokens + (run.output_tokens or 0):,} tokens, {cost}"


def _note(run: Run) -> Cell:
    notes = [
        f"{run.waiting_for} limit: {run.limit}"
        if run.limit
        else run.queued_for and f"waits for {run.queued_for}",
        run.trigger.replace("_", "-") if run.trigger != "schedule" else None,
        f"attempt {run.attempt}" if run.attempt > 1 else None,
        f"retry {relative(run.retry_at)}" if run.retry_at else None,
        "waits for an answer" if run.waiting_for == "answer" else None,
        "waits for its task" if run.waiting_for == "task" else None,
        f"{'wakes' if run.attempt else 'starts'} {relative(run.wake_at)}"
        if run.waiting_for == "time"
        else None,
        "trial" if run.trial else None,
        "silent" if run.silent else None,
        counted(len(run.files), "file") if run.files else None,
        brief(run.error or ""),
    ]
    return "; ".join(filter(None, notes))
