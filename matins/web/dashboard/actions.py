"""The buttons. Each does its work, and goes back to the page that it was on."""

from fastapi import APIRouter, Response

from matins.web.caller import Who
from matins.web.dashboard.rendering import Form, redirect

router = APIRouter()


@router.post("/jobs/{job}/run")
def run(who: Who, job: str) -> Response:
    started = who.client.run(job)
    return redirect(f"/runs/{started.id}", who.client._absent_roles(who.client.job(job), needs_beat=False))


@router.post("/jobs/{job}/pause")
def pause(who: Who, job: str, form: Form) -> Response:
    return _back(form, *who.client.pause(job).notices or ["Paused. A run under way goes on."])


@router.post("/jobs/{job}/resume")
def resume(who: Who, job: str, form: Form) -> Response:
    return _back(form, *who.client.resume(job).notices or ["Resumed."])


@router.post("/jobs/{job}/remove")
def remove(who: Who, job: str) -> Response:
    who.client.remove(job)
    return redirect("/jobs", ["Removed. Its undelivered results still go out."])


@router.post("/runs/{run_id}/cancel")
def cancel(who: Who, run_id: str, form: Form) -> Response:
    return _back(
        form, "Cancelled." if who.client.cancel(run_id).finished else "Its worker has been asked to end it."
    )


@router.post("/incidents/{incident_id}/acknowledge")
def acknowledge_incident(who: Who, incident_id: str, form: Form) -> Response:
    who.client.acknowledge_incident(incident_id)
    return _back(form, "Acknowledged. You will still hear of the recovery.")


@router.post("/deliveries/dead/redeliver")
def redeliver_dead(who: Who, form: Form) -> Response:
    return _back(form, f"Sending again: {len(who.client.redeliver_dead()):,}.")


@router.post("/deliveries/{entry_id}/redeliver")
def redeliver(who: Who, entry_id: str, form: Form) -> Response:
    return _back(form, f"Sending again, to {who.client.redeliver(entry_id).target}.")


@router.post("/deliveries/{entry_id}/discard")
def discard(who: Who, entry_id: str, form: Form) -> Response:
    who.require_admin()
    who.client.discard(entry_id)
    return _back(form, "Discarded. Its run keeps the output.")


@router.post("/inbox/{entry_id}/acknowledge")
def acknowledge_letter(who: Who, entry_id: str, form: Form) -> Response:
    who.client.acknowledge(entry_id)
    return _back(form, "Taken out of the inbox. Its run keeps the output.")


def _back(form: dict[str, str], *said: str) -> Response:
    return redirect(form.get("back", "/"), said)
