"""The buttons. Each does its work, and goes back to the page that it was on. A double click is one click."""

from contextlib import suppress

from fastapi import APIRouter, Response

from matins.core.errors import ConflictError, MatinsError, NotFoundError
from matins.web.caller import CurrentCaller, open_to
from matins.web.dashboard.rendering import Form, redirect

router = APIRouter()


@router.post("/jobs/{job}/run")
@open_to("schedule")
def run(caller: CurrentCaller, job: str, form: Form) -> Response:
    started = caller.run(job, form.get("key"), trial="trial" in form, input=form.get("input"))
    return redirect(
        f"/runs/{started.id}", caller.client.monitor.absent_roles(caller.client.job(job), needs_beat=False)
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
        return _back(form, f"Your answer was not taken. {error}")


@router.post("/jobs/{job}/pause")
@open_to("schedule")
def pause(caller: CurrentCaller, job: str, form: Form) -> Response:
    return _back(form, *caller.pause(job).notices or ["Paused. A run under way goes on."])


@router.post("/jobs/{job}/resume")
@open_to("schedule")
def resume(caller: CurrentCaller, job: str, form: Form) -> Response:
    return _back(form, *caller.resume(job).notices or ["Resumed."])


@router.post("/jobs/{job}/remove")
@open_to("schedule")
def remove(caller: CurrentCaller, job: str) -> Response:
    with suppress(NotFoundError):
        caller.remove(job)
    return redirect("/jobs", ["Removed. Its undelivered results still go out."])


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


def _back(form: dict[str, str], *said: str) -> Response:
    return redirect(form.get("back", "/"), said)
