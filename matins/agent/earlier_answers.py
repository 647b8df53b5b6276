"""What `--context-from` shows: a job's last answer, when that was, and how the job has fared since."""

from datetime import datetime

from matins.core.model.time import humanize, millis
from matins.runs.capture import shortened
from matins.store.memory import Answer

_LONGEST = 50_000  # bytes


def describe(answer: Answer | None, now: datetime) -> str:
    """Times are given in the zone of `now`."""
    if answer is None:
        return "(There is none: that job has been removed.)"

    def when(at: datetime) -> str:
        return f"{at.astimezone(now.tzinfo):%A %Y-%m-%d %H:%M}, {humanize(max(millis(now - at), 0))} ago"

    if answer.text is None:
        facts = [
            "There is none." if answer.last_status else "There is none: no run of the job has ended yet."
        ]
    else:
        facts = [f"That answer is from {when(answer.at) if answer.at else 'a time that is not known'}."]
    if answer.last_status and answer.last_at:
        latest = f"The job's latest run began on {when(answer.last_at)}"
        if answer.last_status != "ok":
            ended = "was cancelled" if answer.last_status == "cancelled" else "failed"
            facts.append(f"{latest}, and {ended}: {(answer.last_error or answer.last_status)[:500]}")
        elif answer.text is None or (answer.at and answer.at < answer.last_at):
            facts.append(f"{latest}, and had nothing to say.")
    return f"{shortened(answer.text or '', _LONGEST)}\n\n({' '.join(facts)})".lstrip("\n")
