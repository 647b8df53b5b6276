"""What Matins itself has to say, as opposed to what a job says."""

from collections.abc import Sequence

from matins.core.model.causes import cause_first
from matins.core.model.entry import Entry, Message
from matins.core.model.job import Job
from matins.core.model.lapse import Alert
from matins.core.model.question import Asking
from matins.core.model.run import Result

_QUOTED_OUTPUT = 1500
_LAPSES_SHOWN = 50
# An outage notice must fit one message on any platform.
_ROOM_FOR_OPENINGS = 700


def failure(name: str, run_id: str, result: Result, remarks: Sequence[str]) -> str:
    paragraphs = [f"Job '{name}' failed. {cause_first(result.error or '')}", *remarks]
    if output := result.output.strip("\r\n"):
        cut = "…" if len(output) > _QUOTED_OUTPUT else ""
        paragraphs.append(f"Output:\n{cut}{output[-_QUOTED_OUTPUT:]}")
    option = " --transcript" if result.session and result.session.transcript else ""
    return "\n\n".join([*paragraphs, f"For more: matins output {run_id}{option}"])


def asks(name: str, kind: str) -> str:
    return f"Job '{name}' {'needs your approval' if kind == 'approval' else 'asks'}"


def commands_to_answer(id: str, kind: str) -> str:
    return f"matins approve {id}, or matins reject {id}" if kind == "approval" else f"matins answer {id} TEXT"


def question(name: str, id: str, asking: Asking) -> str:
    """As the inbox has it. Models and tokens that can only read may see that, so it has no link."""
    choices = f"Choices: {', '.join(asking.choices)}\n" * (asking.kind != "approval" and bool(asking.choices))
    return f"{asks(name, asking.kind)}:\n\n{asking.text}\n\n{choices}To answer: {commands_to_answer(id, asking.kind)}"


def lapse(alert: Alert) -> str:
    said = f"\n\nIt was to say or do:\n{alert.reminder}" if alert.reminder else ""
    return f"Job '{alert.job_name or alert.job_id}' {alert.text}{said}"


def lapses(alerts: Sequence[Alert], total: int) -> str:
    """Reminders come first, since nothing will repeat them."""
    shown = sorted(alerts, key=lambda each: (not each.reminder, each.job_name or each.job_id))[:_LAPSES_SHOWN]
    lines = [
        f"• {_shortened(each.job_name or each.job_id, 60)} {each.text.splitlines()[0]}"
        + (f" It was to say or do: {_shortened(each.reminder, 300)}" if each.reminder else "")
        for each in shown
    ]
    lines += [f"… and {total - len(shown):,} more."] * (total > len(shown))
    return "\n".join(
        [f"{total:,} things did not happen as they should:", "", *lines, "", "For all: matins incidents"]
    )


def gave_up(entry: Entry, message: Message, answer: str) -> str:
    # The result is not quoted: whoever watches for failures may not be meant to read it.
    return (
        f"A result of job '{message.title}' could not be delivered to {entry.target}: {answer}\n\n"
        f"It is kept. To read it: matins output {entry.run_id}\nTo send it again: matins redeliver {entry.id}"
    )


def rejected(name: str, target: str, answer: str) -> str:
    return (
        f"Messages of job '{name}' to {target} wait for working credentials: {answer}\n\n"
        "Nothing is lost. Mend the credentials in the settings, and what waits is sent."
    )


def backlog(job: Job, level: str) -> str:
    """What follows the job's name."""
    state = (
        "That is the limit, so the job is held, and its occurrences are skipped."
        if level == "full"
        else "At store.max_undelivered or store.max_undelivered_size, the job will be held."
    )
    return (
        f"Its undelivered results are piling up ({job.undelivered:,}). {state} "
        f"See them with `matins deliveries {job.id}`, "
        "and use `matins redeliver --dead`, `matins discard --dead` or `matins inbox --ack-all`."
    )


def outage(unheard: Sequence[tuple[Entry, Message]], total: int) -> str:
    room = min(_ROOM_FOR_OPENINGS // len(unheard), 400)
    lines = [
        f"• {_shortened(message.title, 40)}, {entry.created_at:%Y-%m-%d %H:%M} UTC ({entry.id}): "
        + _shortened(message.body, room)
        for entry, message in unheard
    ]
    lines += [f"… and {total - len(unheard)} more: matins deliveries --state dead"] * (total > len(unheard))
    what = "1 result" if total == 1 else f"{total} results"
    replay = f"matins redeliver {unheard[0][0].id}" if total == 1 else "matins redeliver --dead"
    return "\n".join(
        [
            f"{what} could not be delivered here during an outage:",
            "",
            *lines,
            "",
            f"To get all of it: {replay}",
        ]
    )


def _shortened(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 10].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
