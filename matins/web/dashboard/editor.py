"""The form that makes and edits a job."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from fastapi import APIRouter, Response

from matins.client.restricted import allowed_options
from matins.core.errors import ConflictError, InputError
from matins.core.model.ids import new_token
from matins.core.model.job import NEEDS, Job
from matins.core.model.options import options
from matins.core.model.secrets import mask_text
from matins.core.schedule.timing import Preview, preview_of, zone_named_in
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
    return _form(caller, record, _opened(record))


@router.post("/jobs/{job}/edit")
@open_to("schedule")
def edit(caller: CurrentCaller, job: str, form: Form) -> Response:
    old, typed = caller.client.job(job), forms.touched(form)
    key = form.get("key") and json.dumps(form)  # a double click is one save
    return _save(
        caller,
        old,
        form,
        lambda: caller.edit(old.id, forms.changes(typed, forms.texts(old)), form.get("revision"), key),
    )


@router.get("/preview")
@open_to("read")
def preview(caller: CurrentCaller) -> Response:
    """A piece of the form, fetched as its schedule is typed."""
    query = caller.request.query_params
    return page(caller.request, "preview.html", **_preview(caller, query, zone_typed="zone_typed" in query))


def _opened(job: Job) -> dict[str, str]:
    shown = forms.texts(job)
    return shown | {"revision": job.revision, "key": new_token(), "shown": forms.fingerprint(shown)}


def _coming(caller: Caller, job: Job) -> Preview:
    """Its own times, since a schedule that is left alone does not count from now."""
    return preview_of(caller.client.job_with_rule(job.id).rule, job.timezone, caller.client.now(), 3)


def _preview(caller: Caller, values: Mapping[str, str], *, zone_typed: bool) -> dict[str, Any]:
    """As in a save, a zone in the schedule replaces one that the form only showed."""
    try:
        if not zone_typed and zone_named_in(values.get("schedule")):
            values = {**values, "timezone": ""}
        timing = {**values, "skip_dates": values.get("skip_dates", "").splitlines()}
        return {
            "preview": caller.client.preview(timing, 3) if values.get("schedule", "").strip() else None,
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
        if not old:
            said = "This form has made a job already. Save again to make another."
            return _form(caller, None, form | {"key": new_token()}, said, None, 409)
        latest = caller.client.job(old.id)
        said = (
            "Someone changed this job after you opened it. The form now shows their changes, and yours over them. "
            "Check it, and save again."
        )
        values = _opened(latest) | {
            name: text for name, text in forms.touched(form).items() if name != "revision"
        }
        return _form(caller, latest, values, said, None, 409)
    absent = caller.client.monitor.absent_roles(job) if job.next_run_at else []
    notices = [each for each in job.notices if each not in job.problems]
    return redirect(f"/jobs/{job.id}", ["Saved.", *notices, *caller.client.who_hears(job), *absent])


def _form(
    caller: Caller,
    job: Job | None,
    values: Mapping[str, str],
    error: str | None = None,
    field: str | None = None,
    status: int = 200,
) -> Response:
    offered = {
        name: option
        for name, option in options().items()
        if caller.token.is_trusted or name in allowed_options(caller.token)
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
        needs={name: " ".join(forms.actions_for(name)) for name in NEEDS},
        destinations=caller.client.router.known_names(),
        **(
            {"preview": _coming(caller, job), "unread": None}
            if job and not error
            else _preview(caller, values, zone_typed="timezone" in forms.touched(values))
        ),
    )
