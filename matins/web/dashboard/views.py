"""The pages that only show."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from matins.client.health import blockages
from matins.client.status import role_problems
from matins.model.entry import EntryState
from matins.model.job import JobState
from matins.model.run import RunState
from matins.model.status import Status
from matins.model.time import DAY, instant
from matins.schedule.describe import describe
from matins.store.job_records import StoredJob
from matins.store.pages import Window
from matins.web.caller import Caller, Who
from matins.web.dashboard import charts, forms
from matins.web.dashboard.rendering import page

router = APIRouter()

_FEW = Window(6)
_ROWS = 12  # of the timeline
_PAGE = 30


@router.get("/")
def overview(who: Who) -> Response:
    status, store = who.client.status(), who.client._backend.store
    now, incidents = instant(status.now), who.pages.incidents(_FEW).items
    stuck = store.entries.get_many(store.pages.open_entries(_FEW).ids)
    return page(
        who.request,
        "overview.html",
        now=now,
        health=status,
        problems=_in_the_way(who, status),
        unreadable=store.fleet.unreadable_jobs(),
        incidents=incidents,
        entries=who.pages.deliveries(_FEW, state="dead").items + stuck,
        rows=_timeline(who, [each.job_id for each in incidents], now),
        hours=charts.hours(now, who.client._backend.settings.zone_or_utc()),
    )


@router.get("/jobs")
def jobs(
    who: Who,
    q: Annotated[str, Query(max_length=200)] = "",
    state: JobState | Literal[""] = "",
    cursor: str = "",
) -> Response:
    found = who.pages.jobs(Window(_PAGE, cursor), state or None, q)
    strips = who.client._backend.store.pages.outlines([job.id for job in found.items], 20)
    return page(who.request, "jobs.html", found=found, strips=strips, q=q, state=state, tally=charts.tally)


@router.get("/jobs/{job}")
def job_page(who: Who, job: str) -> Response:
    stored = who.client._stored(job)
    record, runs = who.client._record(stored), who.pages.runs(Window(60), stored.id).items
    return page(
        who.request,
        "job.html",
        zone=record.timezone,
        job=record,
        description=describe(stored.definition.rule, record.timezone),
        options=forms.set_options(record),
        runs=runs[:10],
        plots=charts.plots(runs, record.timezone),
        incidents=who.client.incidents(stored.id),
        entries=who.pages.deliveries(_FEW, stored.id).items,
    )


@router.get("/runs")
def runs(who: Who, job: str = "", state: RunState | Literal[""] = "", cursor: str = "") -> Response:
    found = who.pages.runs(Window(_PAGE, cursor), job or None, state or None)
    return page(who.request, "runs.html", found=found, state=state)


@router.get("/runs/{run_id}")
def run_page(who: Who, run_id: str) -> Response:
    run = who.client.get_run(run_id)
    stored = who.client._backend.store.jobs.get(run.job_id)
    job = stored.record if isinstance(stored, StoredJob) else None
    return page(
        who.request,
        "run.html",
        zone=job.timezone if job else "UTC",
        run=run,
        job=job,
        output=who.client.output(run.id),
        entries=who.pages.deliveries_of(run.id),
    )


@router.get("/deliveries")
def deliveries(who: Who, job: str = "", state: EntryState | Literal[""] = "", cursor: str = "") -> Response:
    found = who.pages.deliveries(Window(_PAGE, cursor), job or None, state or None)
    dead = who.client._backend.store.fleet.counts().dead
    return page(who.request, "deliveries.html", found=found, state=state, dead=dead)


@router.get("/incidents")
def incidents(who: Who, cursor: str = "") -> Response:
    return page(who.request, "incidents.html", found=who.pages.incidents(Window(_PAGE, cursor)))


@router.get("/inbox")
def inbox(who: Who, cursor: str = "") -> Response:
    return page(who.request, "inbox.html", found=who.pages.inbox(Window(10, cursor)))


@router.get("/workers")
def workers(who: Who) -> Response:
    status, survey = who.client.status(), who.client._backend.store.messages.survey()
    return page(who.request, "workers.html", health=status, survey=survey, problems=_in_the_way(who, status))


def _in_the_way(who: Caller, status: Status) -> list[str]:
    return (blockages(who.client._backend) if status.blocked else []) + role_problems(
        status.roles, list(status.queued)
    )


def _timeline(who: Caller, failing: list[str], now: int) -> list[charts.Row]:
    """The jobs that fail, then those that have just run or soon will."""
    store, zone = who.client._backend.store, who.client._backend.settings.zone_or_utc()
    ran = [run.job_id for run in who.pages.runs(Window(_ROWS)).items]
    coming, oldest = store.pages.due_jobs(now + DAY, _ROWS), store.pages.jobs(Window(_ROWS)).ids
    ids = list(dict.fromkeys([*failing, *ran[: _ROWS // 2], *coming, *ran, *oldest]))[:_ROWS]
    found, outlines = (
        [each for each in store.jobs.get_many(ids) if isinstance(each, StoredJob)],
        store.pages.outlines(ids, 100),
    )
    found.sort(key=lambda each: (each.id not in failing, each.record.created_at, each.id))
    return [charts.timeline_row(each, outlines[each.id], now, zone) for each in found]
