"""The incident of a job whose results wait because a platform rejects the credentials."""

from collections.abc import Callable
from datetime import timedelta

from matins.core.model.entry import INBOX, UNRESOLVED, NewEntry
from matins.core.model.ids import derive
from matins.core.model.incident import CREDENTIALS, Incident, is_cooling
from matins.core.model.time import Moment
from matins.store.rejections import Rejection


def _id(rejection: Rejection) -> str:
    return derive(rejection.job_id, CREDENTIALS, rejection.lane)[:12]


def closed(incidents: list[Incident], rejection: Rejection) -> list[Incident]:
    return [each for each in incidents if each.id != _id(rejection)]


def noted(
    incidents: list[Incident], rejection: Rejection, name: str | None, now: Moment, cooldown: timedelta
) -> tuple[list[Incident], bool]:
    """The incidents with this rejection counted, and whether the job's owner is to be told."""
    old = next((each for each in incidents if each.id == _id(rejection)), None)
    alert = not (old and (old.acknowledged or is_cooling(old, now, cooldown)))
    new = Incident(
        id=_id(rejection),
        job_id=rejection.job_id,
        job_name=name,
        kind=CREDENTIALS,
        error=f"Messages to {rejection.target} wait for working credentials: {rejection.answer}"[:500],
        run_id=rejection.run_id,
        count=old.count + 1 if old else 1,
        opened_at=old.opened_at if old else now,
        last_seen_at=now,
        alerted_at=old.alerted_at if old and not alert else now,
        acknowledged=bool(old and old.acknowledged),
    )
    return [*closed(incidents, rejection), new], alert


def audible(
    rejection: Rejection, usual: list[NewEntry], others: list[NewEntry], is_rejected: Callable[[str], bool]
) -> list[NewEntry]:
    """The alerts to send: those to the failure targets, and `others` too if none of those is likely to arrive."""

    def likely(alert: NewEntry) -> bool:  # chats of one endpoint mostly share their credentials
        sendable = alert.message.target.platform not in (INBOX, UNRESOLVED)
        return sendable and alert.endpoints != rejection.endpoints.split() and not is_rejected(alert.lane)

    chosen = usual if not usual or any(map(likely, usual)) else usual + others
    return list({each.id: each for each in chosen if not is_rejected(each.lane)}.values())
