"""The form that makes and edits a job."""

from collections.abc import Callable, Mapping
from typing import Any

from fastapi import APIRouter, Response

from matins.client.restricted import ALLOWED
from matins.core.errors import ConflictError, InputError
from matins.core.model.ids import new_token
from matins.core.model.job import NEEDS, Job
from matins.core.model.options import options
from matins.core.model.secrets import mask_text
from matins.core.schedule.timing import Preview, preview_of
from matins.web.caller import Caller, CurrentCaller, open_to
from matins.web.dashboard import forms
from matins.web.dashboard.rendering import Form, page, redirect
from matins.web.errors import status_of

router = APIRouter()


@router.get("/jobs/new")
@open_to("schedule")
def new_form(caller: CurrentCaller) -> Response:
    return _form(caller, None, {"action": "prompt", "key": new_token()})


@router.post("/jobs/new")
@open_to("schedule")
def add(caller: CurrentCaller, form: Form) -> Response:
    # The key makes a double click one job.
    return _save(caller, None, form, lambda: caller.add(forms.changes(form, {}), form.get("key")))


@router.get("/jobs/{job}/edit")
@open_to("schedule")
def edit_form(caller: CurrentCaller, job: str) -> Response:
    record = caller.client.job(job)
    return _form(caller, record, forms.texts(record) | {"revision": record.revision})


@router.post("/jobs/{job}/edit")
@open_to("schedule")
def edit(caller: CurrentCaller, job: str, form: Form) -> Response:
    old = caller.client.job(job)
    return _save(
        caller,
        old,
        form,
        lambda: caller.edit(old.id, forms.changes(form, forms.texts(old)), form.get("revision")),
    )


@router.get("/preview")
@open_to("read")
def preview(caller: CurrentCaller) -> Response:
    """A piece of the form, fetched as its schedule is typed."""
    return page(caller.request, "preview.html", **_preview(caller, caller.request.query_params))


def _coming(caller: Caller, job: Job) -> Preview:
    """Its own times, since a schedule that is left alone does not count from now."""
    return preview_of(caller.client.job_with_rule(job.id).rule, job.timezone, caller.client.now(), 3)


def _preview(caller: Caller, values: Mapping[str, str]) -> dict[str, Any]:
    try:
        return {
            "preview": caller.client.preview(values, 3) if values.get("schedule", "").strip() else None,
            "unread": None,
        }
    except InputError as error:
        return {"preview": None, "unread": str(error)}


def _save(caller: Caller, old: Job | None, form: dict[str, str], save: Callable[[], Job]) -> Response:
    try:
        job = save()
    except InputError as error:
        return _form(caller, old, form, mask_text(str(error)), error.field, status_of(error))
    except ConflictError:
        # What was typed stays, and a second save goes through.
        said = "This form has made a job already. Save again to make another."
        if old:
            said = "Someone changed this job after you opened it. Look at its page first; saving again overwrites that."
        return _form(
            caller, old, form | {"key": new_token(), "revision": old.revision if old else ""}, said, None, 409
        )
    absent = caller.client.monitor.absent_roles(job) if job.next_run_at else []
    return redirect(
        f"/jobs/{job.id}", ["Saved.", *(each for each in job.notices if each not in job.problems), *absent]
    )


def _form(
    caller: Caller,
    job: Job | None,
    values: Mapping[str, str],
    error: str | None = None,
    field: str | None = None,
    status: int = 200,
) -> Response:
    offered = {
        name: option for name, option in options().items() if caller.token.scope == "admin" or name in ALLOWED
    }
    return page(
        caller.request,
        "editor.html",
        status,
        job=job,
        values=values,
        error=error,
        wrong=field,
        options=offered,
        more=[option for name, option in offered.items() if name not in forms.MAIN],
        needs=NEEDS,
        destinations=caller.client.router.known_names(),
        **(
            {"preview": _coming(caller, job), "unread": None}
            if job and not error
            else _preview(caller, values)
        ),
    )
