"""A job's incidents."""

import re
from datetime import datetime, timedelta

from pydantic import Field

from matins.core.model.base import Model
from matins.core.model.time import Moment, instant

CREDENTIALS, QUESTION, LISTENING = "credentials", "question", "listening"
ABOUT_DELIVERY = (CREDENTIALS, QUESTION)  # kinds that no run opens or closes

_VARYING = re.compile(r"/tmp/\S+|[\w-]*\d[\w.:-]*|\b[a-f]{8,}\b", re.IGNORECASE)


class Incident(Model):
    """One kind of failure of one job, from its first time until the job recovers."""

    id: str
    job_id: str
    job_name: str | None = None
    kind: str
    error: str = Field(description="The latest of its errors.")
    run_id: str = Field(description="The latest of its runs. Empty if the job has had none.")
    count: int
    opened_at: Moment
    last_seen_at: Moment
    alerted_at: Moment | None = None
    acknowledged: bool = False
    openings: int = Field(1, description="More than one if it came back within the cooldown of a recovery.")
    closed_at: Moment | None = None
    summarized: bool = Field(
        False, description="It was told among other jobs' after an outage, and its end is not."
    )


def listener_id(platform: str) -> str:
    """In place of a job's id, for an incident about listening. No job's id has a dot."""
    return f"listener.{platform}"


def is_cooling(incident: Incident, now: datetime, cooldown: timedelta, dead_alert: int = 0) -> bool:
    """Whether its last alert is too recent for another. `dead_alert`: when one was made that never arrived."""
    if incident.alerted_at is None or instant(incident.alerted_at) <= dead_alert <= instant(now):
        return False
    return abs(now - incident.alerted_at) < cooldown  # one that is dated ahead was made under a wrong clock


def signature(error: str) -> str:
    """An error without its ids and numbers. The first line says how a run ended, and the last usually why."""
    lines = error.strip().splitlines() or [""]
    return " ".join(_VARYING.sub("#", f"{lines[0]} {lines[-1]}").casefold().split())[:300]
