"""Incidents that no run opens or closes: a question that cannot be sent, and a chat that cannot be listened to."""

from collections.abc import Callable
from datetime import timedelta

from matins.core.model.entry import NewEntry
from matins.core.model.ids import derive
from matins.core.model.incident import Incident, is_cooling
from matins.core.model.time import moment
from matins.store import Store


def report(
    store: Store,
    cooldown: timedelta,
    alerts: Callable[[int], list[NewEntry]],
    *,
    job_id: str,
    job_name: str | None,
    kind: str,
    error: str,
    run_id: str = "",
) -> None:
    """Open the job's incident of this kind, or count it again. `alerts` is given the time."""
    for _ in range(3):  # others may be changing the job's incidents
        known, now = store.incidents.of(job_id), store.now()
        old = next((each for each in known.incidents if each.kind == kind and not each.closed_at), None)
        alert = not (old and (old.acknowledged or is_cooling(old, moment(now), cooldown)))
        new = Incident(
            id=derive(job_id, kind)[:12],
            job_id=job_id,
            job_name=job_name,
            kind=kind,
            error=error[:500],
            run_id=run_id,
            count=old.count + (not run_id or old.run_id != run_id) if old else 1,
            opened_at=old.opened_at if old else moment(now),
            last_seen_at=moment(now),
            alerted_at=old.alerted_at if old and not alert else moment(now),
            acknowledged=bool(old and old.acknowledged),
        )
        others = [each for each in known.incidents if each.kind != kind]
        if store.incidents.replace(job_id, known, [*others, new], entries=alerts(now) if alert else ()):
            return


def close(store: Store, job_id: str, kind: str) -> None:
    for _ in range(3):
        known = store.incidents.of(job_id)
        if not any(each.kind == kind and not each.closed_at for each in known.incidents):
            return
        closed = {"closed_at": moment(store.now())}
        incidents = [
            each.model_copy(update=closed) if each.kind == kind else each for each in known.incidents
        ]
        if store.incidents.replace(job_id, known, incidents):
            return
