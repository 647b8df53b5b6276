"""The buttons. Each does its work, and goes back to the page that it was on. A double click is one click."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fastapi import APIRouter, Response

from matins.core.errors import ConflictError, InputError, MatinsError, NotFoundError
from matins.core.model.job import Job
from matins.web.caller import CurrentCaller, open_to
from matins.web.dashboard import wording
from matins.web.dashboard.filtering import tags_typed
from matins.web.dashboard.rendering import Form, redirect

router = APIRouter()


@router.post("/jobs/{job}/run")
@open_to("schedule")
def run(caller: CurrentCaller, job: str, form: Form) -> Response:
    started = caller.run(job, form.get("key"), trial="trial" in form, input=form.get("input"))
    return redirect(
        f"/runs/{started.id}",
        caller.client.monitor.absent_roles(caller.client.job(job), needs_beat=False),
        passing=True,
    )


@router.post("/runs/{run_id}/retry")
def retry(caller: CurrentCaller, run_id: str, form: Form) -> Response:
    return redirect(f"/runs/{caller.client.retry_with_key(run_id, form.get('from'), form.get('key')).id}")


@router.post("/runs/{run_id}/reply")
def reply(caller: CurrentCaller, run_id: str, form: Form) -> Response:
    return redirect(f"/runs/{caller.client.answers.reply(run_id, form.get('text', ''), form.get('key')).id}")


@router.post("/questions/{question_id}/answer")
def answer(caller: CurrentCaller, question_id: str, form: Form) -> Response:
    question = caller.client.answers.question(question_id)
    try:
        return _back(
            form, caller.answer(question, form.get("answer", ""), form.get("reason"), form.get("key")).outcome
        )
    except ConflictError as error:
        return _refused(form, f"Your answer was not taken. {error}")


@router.post("/jobs/{job}/pause")
@open_to("schedule")
def pause(caller: CurrentCaller, job: str, form: Form) -> Response:
    try:
        paused = caller.pause(job, form.get("until", "").strip() or None)
    except InputError as error:
        return _refused(form, f"It was not paused. {wording.about('until', str(error))}")
    return _back(form, *paused.notices or ["Paused. A run under way goes on."])


@router.post("/jobs/pause")
@open_to("schedule")
def pause_many(caller: CurrentCaller, form: Form) -> Response:
    return _on_many(
        form, "paused", partial(caller.client.pause_many, until=form.get("until", "").strip() or None)
    )


@router.post("/jobs/resume")
@open_to("schedule")
def resume_many(caller: CurrentCaller, form: Form) -> Response:
    if form.get("until", "").strip():
        return _refused(form, "No job was resumed. “Until” is for a pause: leave it empty to resume now.")
    return _on_many(form, "resumed", caller.client.resume_many)


@router.post("/jobs/{job}/clone")
def clone(caller: CurrentCaller, job: str, form: Form) -> Response:
    try:
        copy = caller.client.clone(job, form.get("name", ""))
    except InputError as error:
        return _refused(form, f"No copy was made. {wording.about('name', str(error))}")
    return redirect(
        f"/jobs/{copy.id}", ["This is the copy. It was made paused.", *map(wording.with_labels, copy.notices)]
    )


@router.post("/jobs/{job}/resume")
@open_to("schedule")
def resume(caller: CurrentCaller, job: str, form: Form) -> Response:
    return _back(form, *map(wording.with_labels, caller.resume(job).notices or ["Resumed."]))


@router.post("/jobs/{job}/remove")
@open_to("schedule")
def remove(caller: CurrentCaller, job: str) -> Response:
    with suppress(NotFoundError):
        caller.remove(job)
    return redirect("/jobs", ["Removed. Its undelivered results still go out."], passing=True)


@router.post("/runs/{run_id}/cancel")
@open_to("schedule")
def cancel(caller: CurrentCaller, run_id: str, form: Form) -> Response:
    return _back(
        form,
        "Cancelled." if caller.client.cancel(run_id).finished else "Its worker has been asked to end it.",
    )


@router.post("/incidents/{incident_id}/acknowledge")
@open_to("schedule")
def acknowledge_incident(caller: CurrentCaller, incident_id: str, form: Form) -> Response:
    caller.client.acknowledge_incident(incident_id)
    return _back(form, "Acknowledged. You will still hear of the recovery.")


@router.post("/deliveries/dead/redeliver")
@open_to("schedule")
def redeliver_dead(caller: CurrentCaller, form: Form) -> Response:
    return _back(form, f"Sending again: {len(caller.client.redeliver_dead()):,}.")


@router.post("/deliveries/{entry_id}/redeliver")
@open_to("schedule")
def redeliver(caller: CurrentCaller, entry_id: str, form: Form) -> Response:
    try:
        return _back(form, f"Sending again, to {caller.client.redeliver(entry_id).target}.")
    except MatinsError as error:  # the first of two clicks may have delivered it
        return _back(form, str(error))


@router.post("/deliveries/{entry_id}/discard")
def discard(caller: CurrentCaller, entry_id: str, form: Form) -> Response:
    with suppress(NotFoundError):
        caller.client.discard(entry_id)
    return _back(form, "Discarded. Its run keeps the output.")


@router.post("/inbox/{entry_id}/acknowledge")
@open_to("schedule")
def acknowledge_letter(caller: CurrentCaller, entry_id: str, form: Form) -> Response:
    with suppress(NotFoundError):
        caller.client.acknowledge(entry_id)
    return _back(form, "Taken out of the inbox. Its run keeps the output.")


def _on_many(form: dict[str, str], done: str, act: Callable[..., list[Job]]) -> Response:
    """On the jobs that are ticked, or on all that have the list's tags and tenant."""
    ticked = [name.removeprefix("job-") for name in form if name.startswith("job-")]
    if not (ticked or "matching" in form):
        return _back(form, f"No job was {done}. Tick some first.")
    try:
        if "matching" in form:
            jobs = act(tag=tags_typed(form.get("tag", "")), tenant=form.get("tenant", "").strip() or None)
        else:
            jobs = act(ticked)
    except (InputError, NotFoundError) as error:
        return _refused(form, f"No job was {done}. {wording.about('until', str(error))}")
    count = sum(job.state == ("paused" if done == "paused" else "scheduled") for job in jobs)
    rest = f" With no time ahead, and so completed: {len(jobs) - count:,}." * (count < len(jobs))
    return _back(form, f"{count:,} {'job was' if count == 1 else 'jobs were'} {done}.{rest}")


def _refused(form: dict[str, str], why: str) -> Response:
    return redirect(form.get("back", "/"), [why])


def _back(form: dict[str, str], *said: str) -> Response:
    return redirect(form.get("back", "/"), said, passing=True)
