"""The overview, and the smaller lists."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from matins.client.pages import PageRequest
from matins.core.model.entry import EntryState
from matins.core.model.stats import KEPT_DAYS
from matins.core.model.time import DAY, instant, moment
from matins.web.caller import Caller, CurrentCaller, open_to
from matins.web.dashboard import charts
from matins.web.dashboard.filtering import Typed, filtered_list, within
from matins.web.dashboard.paging import window
from matins.web.dashboard.rendering import show

router = APIRouter()

_FEW = PageRequest(6)
_ROWS = 12  # of the timeline


@router.get("/")
@open_to("read")
def overview(caller: CurrentCaller) -> Response:
    status = caller.client.status()
    now, incidents = instant(status.now), caller.pages.incidents(_FEW).items
    stuck = caller.pages.longest_waiting(_FEW)
    return show(
        caller,
        "overview.html",
        now=now,
        setbacks=status.setbacks,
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
    found = None if job else caller.pages.stats(window(cursor), since)
    today = moment(caller.client.now()).date()
    plots, axis = charts.daily_plots(total, today, days), charts.dates(today, days)
    return show(caller, "stats.html", total=total, found=found, plots=plots, axis=axis, days=days)


@router.get("/audit")
@open_to("read")
def audit(caller: CurrentCaller, job: Typed = "", tenant: Typed = "", cursor: str = "") -> Response:
    def read() -> dict[str, Any]:
        return {"found": within(caller, tenant).pages.audit(window(cursor), job or None)}

    return filtered_list(caller, "audit.html", read, job=job, tenant=tenant)


@router.get("/deliveries")
@open_to("read")
def deliveries(
    caller: CurrentCaller, job: str = "", state: EntryState | Literal[""] = "", cursor: str = ""
) -> Response:
    found = caller.pages.deliveries(window(cursor), job or None, state or None)
    dead = caller.client.monitor.counts().dead
    return show(caller, "deliveries.html", found=found, state=state, dead=dead)


@router.get("/incidents")
@open_to("read")
def incidents(caller: CurrentCaller, state: Literal["", "closed"] = "", cursor: str = "") -> Response:
    read = caller.pages.closed_incidents if state else caller.pages.incidents
    return show(caller, "incidents.html", found=read(window(cursor)), state=state)


@router.get("/questions")
@open_to("read")
def questions(caller: CurrentCaller, state: Literal["", "all"] = "", cursor: str = "") -> Response:
    found = caller.pages.questions(window(cursor, 10), state=None if state else "open")
    return show(caller, "questions.html", found=found, state=state)


@router.get("/inbox")
@open_to("read")
def inbox(caller: CurrentCaller, cursor: str = "") -> Response:
    return show(caller, "inbox.html", found=caller.pages.inbox(window(cursor, 10)))


@router.get("/workers")
@open_to("read")
def workers(caller: CurrentCaller) -> Response:
    status, survey = caller.client.status(), caller.client.monitor.queues()
    return show(
        caller,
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
    rows = [charts.timeline_row(job, rule, summaries[job.id], now, zone) for job, rule in found]
    return sorted(rows, key=lambda row: row.job.id not in failing and not row.marks)
