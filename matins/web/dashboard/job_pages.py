"""The list of jobs, and a job's page."""

from typing import Any, Literal

from fastapi import APIRouter, Response

from matins.client.pages import JobsIn, PageRequest
from matins.core.model.job import ENQUEUE
from matins.core.schedule.describe import describe
from matins.web.caller import CurrentCaller, open_to
from matins.web.dashboard import charts, forms
from matins.web.dashboard.filtering import Typed, filtered_list, tags_typed, within
from matins.web.dashboard.paging import window
from matins.web.dashboard.rendering import shortened, show

router = APIRouter()


@router.get("/jobs")
@open_to("read")
def jobs(
    caller: CurrentCaller,
    q: Typed = "",
    state: JobsIn | Literal[""] = "",
    tag: Typed = "",
    tenant: Typed = "",
    priority: Literal["", "high", "normal", "low"] = "",
    cursor: str = "",
) -> Response:
    def read() -> dict[str, Any]:
        pages = within(caller, tenant).pages
        only = (
            state or None,
            q.strip().removesuffix("…"),
            tags_typed(tag),
            priority or None,
        )  # a label may be copied as shown
        found = pages.jobs(window(cursor), *only)
        ids = [job.id for job in found.items]
        return {
            "found": found,
            "count": pages.count_jobs(*only) if cursor or found.cursor else len(ids),
            "strips": pages.run_summaries(ids, 20),
            "failing": pages.failing(ids),
        }

    return filtered_list(
        caller,
        "jobs.html",
        read,
        q=q,
        state=state,
        tag=tag,
        tenant=tenant,
        priority=priority,
        tally=charts.tally,
    )


@router.get("/jobs/{job}")
@open_to("read")
def job_page(caller: CurrentCaller, job: str) -> Response:
    record, rule = caller.client.job_with_rule(job)
    runs = caller.pages.runs(PageRequest(60), record.id).items
    trail = caller.pages.audit(PageRequest(30), record.id).items
    others = caller.pages.labels([*record.leaders, *record.context_from])
    pausing = next((each for each in trail if each.changes.get("paused", {}).get("to")), None)
    return show(
        caller,
        "job.html",
        zone=record.timezone,
        job=record,
        is_hidden=record.source == ENQUEUE,
        description=describe(rule, record.timezone),
        options=forms.set_options(record, {id: shortened(label) for id, label in others.items()}),
        runs=runs[:10],
        chain=caller.pages.chain(record),
        following=caller.pages.following(record),
        followers=caller.client.followers(record.id),
        plots=charts.plots([each for each in runs if not each.trial], record.timezone),
        incidents=caller.client.incidents(record.id),
        closed=caller.pages.closed_incidents(PageRequest(3), record.id).items,
        ping_url=caller.client.ping_url(record.id)
        if record.expect_ping and caller.token.scope == "admin"
        else None,
        entries=caller.pages.deliveries(PageRequest(6), record.id).items,
        trail=trail[:6],
        pausing=pausing,
    )
