"""The form that makes and edits a job."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from matins.client.restricted import allowed_options, for_token
from matins.core.errors import ConflictError, InputError, NotFoundError
from matins.core.model.ids import new_token
from matins.core.model.job import Job
from matins.core.model.option_rules import NEEDS
from matins.core.model.options import Option, options
from matins.core.schedule.timing import Preview, preview_of, zone_named_in
from matins.web.caller import Caller, CurrentCaller, open_to
from matins.web.dashboard import form_errors, forms, wording
from matins.web.dashboard.rendering import Form, page, redirect
from matins.web.errors import status_of

router = APIRouter()


@router.get("/jobs/new")
@open_to("schedule")
def new_form(caller: CurrentCaller) -> Response:
    return _form(
        caller, None, {"action": "call" if caller.token.allow_call else "prompt", "key": new_token()}
    )


@router.post("/jobs/new")
@open_to("schedule")
def add(caller: CurrentCaller, form: Form) -> Response:
    # The key makes a double click one job.
    return _save(caller, None, form, lambda changes: caller.add(changes, form.get("key")))


@router.get("/jobs/{job}/edit")
@open_to("schedule")
def edit_form(caller: CurrentCaller, job: str) -> Response:
    record = caller.client.job(job)
    return _form(caller, record, _opened(caller, record))


@router.post("/jobs/{job}/edit")
@open_to("schedule")
def edit(caller: CurrentCaller, job: str, form: Form) -> Response:
    old = caller.client.job(job)
    key = form.get("key") and json.dumps(form)  # a double click is one save
    return _save(caller, old, form, lambda changes: caller.edit(old.id, changes, form.get("revision"), key))


@router.get("/preview")
@open_to("read")
def preview(caller: CurrentCaller) -> Response:
    """A piece of the form, fetched as its schedule is typed."""
    query = caller.request.query_params
    return page(caller.request, "preview.html", **_preview(caller, query, zone_typed="zone_typed" in query))


def _texts(caller: Caller, job: Job) -> dict[str, str]:
    """Other jobs go by their names, where a name leads back to that very job."""
    names = {}
    for id, label in caller.pages.labels([*job.leaders, *job.context_from]).items():
        with suppress(InputError, NotFoundError):
            if label != "self" and caller.client.lookup.leader_id(label, job.tenant) == id:
                names[id] = label
    return forms.texts(job, names)


def _offered(caller: Caller, job: Job | None) -> dict[str, Option]:
    """Only what this token may set."""
    names = set(options())
    if not caller.token.is_trusted:
        names = allowed_options(caller.token)
        names -= for_token(caller.client, None, caller.token).fixed_options(job.id) if job else set()
    names -= {"tenant"} if caller.token.tenant else set()
    return {name: option for name, option in options().items() if name in names}


def _opened(caller: Caller, job: Job) -> dict[str, str]:
    shown = _texts(caller, job)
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
        return {"preview": None, "unread": wording.about(error.field, str(error))}


def _save(
    caller: Caller, old: Job | None, form: dict[str, str], save: Callable[[dict[str, Any]], Job]
) -> Response:
    typed, before = (forms.touched(form), _texts(caller, old)) if old else (form, {})

    def refused(known: dict[str, str], status: int) -> Response:
        job_id, offered = old.id if old else None, set(_offered(caller, old))
        errors = form_errors.all_errors(
            caller, job_id, typed, known, lambda each: forms.changes(each, before), offered
        )
        return _form(caller, old, form, errors, status)

    if empty := form_errors.empty_action(form):
        return refused(empty, 400)
    try:
        job = save(forms.changes(typed, before))
    except InputError as error:
        return refused(form_errors.placed(error), status_of(error))
    except ConflictError:
        # What was typed stays, and a second save goes through.
        if not old:
            said = "This form has made a job already. Save again to make another."
            return _form(caller, None, form | {"key": new_token()}, {form_errors.WHOLE_FORM: said}, 409)
        latest = caller.client.job(old.id)
        said = (
            "Someone changed this job after you opened it. The form now shows their changes, and yours over them. "
            "Check it, and save again."
        )
        values = _opened(caller, latest) | {
            name: text for name, text in forms.touched(form).items() if name != "revision"
        }
        return _form(caller, latest, values, {form_errors.WHOLE_FORM: said}, 409)
    absent = caller.client.monitor.absent_roles(job) if job.next_run_at else []
    notices = [wording.with_labels(each) for each in job.notices if each not in job.problems]
    return redirect(f"/jobs/{job.id}", ["Saved.", *notices, *caller.client.who_hears(job), *absent])


def _form(
    caller: Caller,
    job: Job | None,
    values: Mapping[str, str],
    errors: Mapping[str, str] | None = None,
    status: int = 200,
) -> Response:
    offered, errors = _offered(caller, job), errors or {}
    action = values.get("action", "")
    shown = {name for name in offered if action in forms.actions_for(name) or not action}
    groups = caller.client.groups() if "concurrency_group" in offered and not caller.token.tenant else []
    return page(
        caller.request,
        "editor.html",
        status,
        job=job,
        values=values,
        errors={name: said for name, said in errors.items() if name in shown},
        other_errors=[said for name, said in errors.items() if name not in shown],
        groups=[each.name for each in groups],
        sharing=[name for name in forms.SHARING if name in offered],
        options=offered,
        more=[name for name in offered if name not in (*forms.MAIN, *forms.SHARING)],
        needs={name: " ".join(forms.actions_for(name)) for name in NEEDS},
        destinations=caller.client.router.known_names(),
        **(
            {"preview": _coming(caller, job), "unread": None}
            if job and not errors
            else _preview(caller, values, zone_typed="timezone" in forms.touched(values))
        ),
    )
