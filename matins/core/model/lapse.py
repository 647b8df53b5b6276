"""A lapse: a stretch without success that no run reports."""

from dataclasses import dataclass

from matins.core.model.base import Model

KINDS = ("missed", "skipped", "stale", "unreadable", "unpaired")


@dataclass(frozen=True, slots=True)
class Lapse:
    kind: str
    job_id: str
    at: int  # when a beat was to look at it
    now: int
    since: int  # when the skipping began, or the job last succeeded
    run_id: str  # the one that was missed, is in the way, or ran last; or empty
    skips: int
    dead_alert: int  # when the job's latest alert that never arrived was made
    unreadable: str  # why the job's record cannot be read, if it cannot
    lacks: str = ""  # a leader that the others wait for


class Alert(Model):
    """What is to be told of a lapse."""

    job_id: str
    job_name: str | None
    kind: str
    run_id: str
    text: str
    reminder: str | None = None  # what a one-time job would have said or done
