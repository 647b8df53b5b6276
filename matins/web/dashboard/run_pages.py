"""The list of runs, and a run's page."""

import json
from typing import Any, Literal, get_args

from fastapi import APIRouter, Response

from matins.core.model.run import FAILED, RunFilter, RunState
from matins.core.model.secrets import masked
from matins.web.caller import CurrentCaller, open_to
from matins.web.dashboard.filtering import Typed, filtered_list, tags_typed, within
from matins.web.dashboard.paging import window
from matins.web.dashboard.rendering import show
from matins.web.files import download

router = APIRouter()

_PAGES_SEARCHED = 8  # for text, so that the page comes soon; its script then looks further
_STATES = ["failed", *(each for each in get_args(RunState) if each not in FAILED), *FAILED]


@router.get("/runs")
@open_to("read")
def runs(
    caller: CurrentCaller,
    job: str = "",
    state: RunFilter | Literal[""] = "",
    since: str = "",
    until: str = "",
    grep: str = "",
    tag: Typed = "",
    tenant: Typed = "",
    cursor: str = "",
) -> Response:
    def read() -> dict[str, Any]:
        client = within(caller, tenant)
        search = client.lookup.search(since, until, grep)
        found = client.pages.runs(
            window(cursor),
            job or None,
            state or None,
            search=search,
            tag=tags_typed(tag),
            pages_searched=_PAGES_SEARCHED,
        )
        return {"found": found}

    typed: dict[str, Any] = {
        "job": job,
        "since": since,
        "until": until,
        "grep": grep,
        "tag": tag,
        "tenant": tenant,
    }
    return filtered_list(
        caller, "runs.html", read, states=_STATES, state=state, narrowed=any(typed.values()), **typed
    )


@router.get("/runs/{run_id}/files/{name}")
@open_to("read")
def run_file(caller: CurrentCaller, run_id: str, name: str) -> Response:
    return download(caller.client, run_id, name)


@router.get("/runs/{run_id}")
@open_to("read")
def run_page(caller: CurrentCaller, run_id: str) -> Response:
    run = caller.client.get_run(run_id)
    job = caller.client.find_job(run.job_id)
    return show(
        caller,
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
