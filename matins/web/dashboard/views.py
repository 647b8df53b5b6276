"""The pages that only show."""

import json
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Query, Response

from matins.client.pages import PageRequest
from matins.core.model.entry import EntryState
from matins.core.model.job import JobState
from matins.core.model.run import RunState
from matins.core.model.secrets import masked
from matins.core.model.stats import KEPT_DAYS
from matins.core.model.time import DAY, instant, moment
from matins.core.schedule.describe import describe
from matins.web.caller import Caller, CurrentCaller, open_to
from matins.web.dashboard import charts, forms
from matins.web.dashboard.rendering import page
from matins.web.files import download

router = APIRouter()

_FEW = PageRequest(6)
_ROWS = 12  # of the timeline
_PAGE = 30


@router.get("/")
@open_to("read")
def overview(caller: CurrentCaller) -> Response:
    status = caller.client.status()
    now, incidents = instant(status.now), caller.pages.incidents(_FEW).items
    stuck = caller.pages.longest_waiting(_FEW)
    return page(
        caller.request,
        "overview.html",
        now=now,
        health=status,
        problems=caller.client.monitor.in_the_way(status),
        other_problems=caller.client.monitor.other_problems(status),
        unreadable=caller.client.monitor.unreadable_jobs(),
        questions=caller.pages.questions(_FEW, state="open").items,
        incidents=incidents,
        entries=caller.pages.deliveries(_FEW, state="dead").items + stuck,
        rows=_timeline(
            caller, [each.job_id for each in incidents] + [each.job_id for each in status.setbacks], now
        ),
        hours=charts.hours(now, caller.client.settings.zone_or_utc()),
    )


@router.get("/jobs")
@open_to("read")
def jobs(
    caller: CurrentCaller,
    q: Annotated[str, Query(max_length=200)] = "",
    state: JobState | Literal[""] = "",
    cursor: str = "",
) -> Response:
    found = caller.pages.jobs(PageRequest(_PAGE, cursor), state or None, q)
    strips = caller.pages.run_summaries([job.id for job in found.items], 20)
    return page(caller.request, "jobs.html", found=found, strips=strips, q=q, state=state, tally=charts.tally)


@router.get("/jobs/{job}")
@open_to("read")
def job_page(caller: CurrentCaller, job: str) -> Response:
    record, rule = caller.client.job_with_rule(job)
    runs = caller.pages.runs(PageRequest(60), record.id).items
    is_admin = caller.request.state.token.scope == "admin"
    return page(
        caller.request,
        "job.html",
        zone=record.timezone,
        job=record,
        description=describe(rule, record.timezone),
        options=forms.set_options(record),
        runs=runs[:10],
        chain=caller.pages.chain(record),
        following=caller.pages.following(record),
        followers=caller.client.followers(record.id),
        plots=charts.plots([each for each in runs if not each.trial], record.timezone),
        incidents=caller.client.incidents(record.id),
        closed=caller.pages.closed_incidents(PageRequest(3), record.id).items,
        ping_url=caller.client.ping_url(record.id) if record.expect_ping and is_admin else None,
        entries=caller.pages.deliveries(_FEW, record.id).items,
    )


@router.get("/runs")
@open_to("read")
def runs(
    caller: CurrentCaller,
    job: str = "",
    state: RunState | Literal[""] = "",
    since: str = "",
    until: str = "",
    grep: str = "",
    cursor: str = "",
) -> Response:
    search = caller.client.lookup.search(since, until, grep)
    found = caller.pages.runs(PageRequest(_PAGE, cursor), job or None, state or None, search=search)
    typed: dict[str, Any] = {"job": job, "state": state, "since": since, "until": until, "grep": grep}
    return page(
        caller.request,
        "runs.html",
        found=found,
        states=list(get_args(RunState)),
        searched=bool(search),
        **typed,
    )


@router.get("/runs/{run_id}/files/{name}")
@open_to("read")
def run_file(caller: CurrentCaller, run_id: str, name: str) -> Response:
    return download(caller.client, run_id, name)


@router.get("/stats")
@open_to("read")
def stats(
    caller: CurrentCaller,
    job: str = "",
    days: Annotated[int, Query(ge=1, le=KEPT_DAYS)] = 30,
    cursor: str = "",
) -> Response:
    since = f"{days - 1}d"
    total = caller.client.stats(job, since=since)[0] if job else caller.pages.total_stats(since)
    found = None if job else caller.pages.stats(PageRequest(_PAGE, cursor), since)
    plots = charts.daily_plots(total, moment(caller.client.now()).date(), days)
    return page(caller.request, "stats.html", total=total, found=found, plots=plots, days=days)


@router.get("/runs/{run_id}")
@open_to("read")
def run_page(caller: CurrentCaller, run_id: str) -> Response:
    run = caller.client.get_run(run_id)
    job = caller.client.find_job(run.job_id)
    return page(
        caller.request,
        "run.html",
        zone=job.timezone if job else "UTC",
        run=run,
        job=job,
        arguments=run.args and json.dumps(masked(run.args), ensure_ascii=False)[:2000],
        output=caller.client.output(run.id),
        steps=caller.client.steps(run.id) if run.has_journal else [],
        questions=caller.client.answers.of_run(run.id),
        can_reply=job is not None and caller.client.answers.can_reply_to(run),
        why_silent=caller.client.why_silent(run) if run.silent else None,
        entries=caller.pages.deliveries_of(run.id),
    )


@router.get("/deliveries")
@open_to("read")
def deliveries(
    caller: CurrentCaller, job: str = "", state: EntryState | Literal[""] = "", cursor: str = ""
) -> Response:
    found = caller.pages.deliveries(PageRequest(_PAGE, cursor), job or None, state or None)
    dead = caller.client.monitor.counts().dead
    return page(caller.request, "deliveries.html", found=found, state=state, dead=dead)


@router.get("/incidents")
@open_to("read")
def incidents(caller: CurrentCaller, state: Literal["", "closed"] = "", cursor: str = "") -> Response:
    read = caller.pages.closed_incidents if state else caller.pages.incidents
    return page(caller.request, "incidents.html", found=read(PageRequest(_PAGE, cursor)), state=state)


@router.get("/questions")
@open_to("read")
def questions(caller: CurrentCaller, state: Literal["", "all"] = "", cursor: str = "") -> Response:
    found = caller.pages.questions(PageRequest(10, cursor), state=None if state else "open")
    return page(caller.request, "questions.html", found=found, state=state)


@router.get("/inbox")
@open_to("read")
def inbox(caller: CurrentCaller, cursor: str = "") -> Response:
    return page(caller.request, "inbox.html", found=caller.pages.inbox(PageRequest(10, cursor)))


@router.get("/workers")
@open_to("read")
def workers(caller: CurrentCaller) -> Response:
    status, survey = caller.client.status(), caller.client.monitor.queues()
    return page(
        caller.request,
        "workers.html",
        health=status,
        survey=survey,
        problems=caller.client.monitor.in_the_way(status),
    )


def _timeline(caller: Caller, failing: list[str], now: int) -> list[charts.Row]:
    """The jobs that fail, then those that have just run or soon will."""
    found, zone = caller.pages.busiest_jobs(failing, now + DAY, _ROWS), caller.client.settings.zone_or_utc()
    summaries = caller.pages.run_summaries([job.id for job, _ in found], 100)
    found.sort(key=lambda each: (each.job.id not in failing, each.job.created_at, each.job.id))
    return [charts.timeline_row(job, rule, summaries[job.id], now, zone) for job, rule in found]
