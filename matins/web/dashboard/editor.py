"""The form that makes and edits a job."""

from collections.abc import Callable, Mapping
from typing import Any

from fastapi import APIRouter, Response

from matins.client.trust import ALLOWED, known_names
from matins.errors import ConflictError, ForbiddenError, InputError
from matins.model.ids import new_token
from matins.model.job import NEEDS, Job
from matins.model.options import options
from matins.model.secrets import mask_urls
from matins.schedule.timing import Preview, preview_of
from matins.web.caller import Caller, Who
from matins.web.dashboard import forms
from matins.web.dashboard.rendering import Form, page, redirect
from matins.web.errors import status_of

router = APIRouter()


@router.get("/jobs/new")
def new_form(who: Who) -> Response:
    return _form(who, None, {"action": "prompt", "key": new_token()})


@router.post("/jobs/new")
def add(who: Who, form: Form) -> Response:
    # The key makes a double click one job.
    return _save(who, None, form, lambda: who.add(forms.changes(form, {}), form.get("key")))


@router.get("/jobs/{job}/edit")
def edit_form(who: Who, job: str) -> Response:
    record = who.client.job(job)
    return _form(who, record, forms.texts(record) | {"revision": record.revision})


@router.post("/jobs/{job}/edit")
def edit(who: Who, job: str, form: Form) -> Response:
    old = who.client.job(job)
    return _save(
        who, old, form, lambda: who.edit(old.id, forms.changes(form, forms.texts(old)), form.get("revision"))
    )


@router.get("/preview")
def preview(who: Who) -> Response:
    """A piece of the form, fetched as its schedule is typed."""
    return page(who.request, "preview.html", **_preview(who, who.request.query_params))


def _coming(who: Caller, job: Job) -> Preview:
    """Its own times, since a schedule that is left alone does not count from now."""
    return preview_of(who.client._stored(job.id).definition.rule, job.timezone, who.client._now(), 3)


def _preview(who: Caller, values: Mapping[str, str]) -> dict[str, Any]:
    try:
        return {
            "preview": who.client._preview(values, 3) if values.get("schedule", "").strip() else None,
            "unread": None,
        }
    except InputError as error:
        return {"preview": None, "unread": str(error)}


def _save(who: Caller, old: Job | None, form: dict[str, str], save: Callable[[], Job]) -> Response:
    try:
        job = save()
    except InputError as error:
        return _form(who, old, form, mask_urls(str(error)), error.field, status_of(error))
    except ConflictError:
        # What was typed stays, and a second save goes through.
        said = "This form has made a job already. Save again to make another."
        if old:
            said = "Someone changed this job after you opened it. Look at its page first; saving again overwrites that."
        return _form(
            who, old, form | {"key": new_token(), "revision": old.revision if old else ""}, said, None, 409
        )
    absent = who.client._absent_roles(job) if job.next_run_at else []
    return redirect(
        f"/jobs/{job.id}", ["Saved.", *(each for each in job.notices if each not in job.problems), *absent]
    )


def _form(
    who: Caller,
    job: Job | None,
    values: Mapping[str, str],
    error: str | None = None,
    field: str | None = None,
    status: int = 200,
) -> Response:
    if who.token.scope == "read":
        raise ForbiddenError("This token can only read. Sign in with one of the scope schedule or admin.")
    offered = {
        name: option for name, option in options().items() if who.token.scope == "admin" or name in ALLOWED
    }
    return page(
        who.request,
        "editor.html",
        status,
        job=job,
        values=values,
        error=error,
        wrong=field,
        options=offered,
        more=[option for name, option in offered.items() if name not in forms.MAIN],
        needs=NEEDS,
        destinations=known_names(who.client._backend),
        **({"preview": _coming(who, job), "unread": None} if job and not error else _preview(who, values)),
    )
