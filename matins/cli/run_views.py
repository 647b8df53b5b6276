"""A run's output and its fate, as the terminal shows them."""

import shlex
import sys
import time
from typing import TYPE_CHECKING

from matins.cli.terminal import relative, state, tell
from matins.core.model.entry import INBOX, Entry
from matins.core.model.question import Question
from matins.core.model.run import Output, Run

if TYPE_CHECKING:
    from matins.client.internal import Client

_UNSENT_LINES = 20
_SEND_WAIT = 2.0  # seconds for which a first send is waited for


class Printer:
    """A line that the output leaves open is ended on stderr, so that a pipe gets the output as it is."""

    def __init__(self) -> None:
        self._mid_line = False
        self._stderr_shown = False

    def show(self, piece: Output) -> None:
        if piece.output:
            sys.stdout.buffer.write(piece.output.encode())
            sys.stdout.buffer.flush()
            self._mid_line = not piece.output.endswith("\n")
        if piece.stderr:
            self.end_line()
            sys.stderr.buffer.write(piece.stderr.encode())
            sys.stderr.buffer.flush()
            self._stderr_shown = True

    def follow(self, matins: "Client", run_id: str) -> None:
        awaited: object = None
        for run, piece in matins.watch_output(run_id):
            if piece:
                self.show(piece)
            if run.limit and run.limit != awaited:
                awaited = run.limit
                tell(waiting_line(run))
            if run.wake_at and (run.task or run.wake_at) != awaited:
                self.end_line()
                awaited = run.task or run.wake_at
                tell(waiting_line(run))
                for question in (each for each in matins.answers.of_run(run.id) if each.state == "open"):
                    tell(f"{question.text}\n{how_to_answer(question)}")

    def end_line(self) -> None:
        if self._mid_line:
            print(file=sys.stderr, flush=True)
            self._mid_line = False

    def unsaid(self, run: Run) -> str:
        """The run's error, without its quote of the stderr that has just been printed."""
        error = run.error or ""
        return error.partition("\n")[0] if self._stderr_shown else error


def waiting_line(run: Run) -> str:
    if run.queued_for:
        return f"Run {run.id} waits for {run.queued_for}."
    if run.waiting_for == "answer":
        return f"Run {run.id} waits for an answer. See: matins questions"
    if run.waiting_for == "task":
        return f"Run {run.id} has sent its task, and waits for its end."
    if not run.attempt:
        return f"Run {run.id} starts {relative(run.wake_at)}."
    return f"Run {run.id} sleeps, and wakes {relative(run.wake_at)}."


def how_to_answer(question: Question) -> str:
    if question.kind == "approval":
        return f"To answer: matins approve {question.id}, or matins reject {question.id} [REASON]"
    commands = [f"matins answer {question.id} {shlex.quote(each)}" for each in question.choices or ["TEXT"]]
    return "To answer: " + "\n         or: ".join(commands)


def tell_unsent(matins: "Client", run: Run) -> None:
    unsent = matins.output(run.id).unsent
    for each in unsent:
        lines = each.content.rstrip("\n").split("\n")
        if len(lines) > _UNSENT_LINES:
            lines[_UNSENT_LINES:] = ["…"]
        tell((f"It would send to {each.target}:", "bold"))
        tell("\n".join(f"  │ {line}" for line in [*lines, *(f"[{name}]" for name in each.files)]))
    if not unsent:
        why = matins.why_silent(run) if run.silent else "the job has no target for that."
        tell(f"It would send nothing, since {why}")
    tell("That was a trial: nothing was sent, and the job is as it was.")


def tell_deliveries(matins: "Client", run: Run) -> None:
    pages, deadline = matins.pages, time.monotonic() + _SEND_WAIT
    entries = pages.deliveries_of(run.id)
    sent_for = entries and any(role.kind == "deliver" for role in matins.monitor.roles())
    while sent_for and any(map(_on_its_way, entries)) and time.monotonic() < deadline:
        time.sleep(0.05)
        entries = pages.deliveries_of(run.id)
    if run.silent:
        tell(f"It was silent: nothing was sent, since {matins.why_silent(run)}")
    for entry in (each for each in entries if each.type != "run.question"):
        if _in_the_inbox(entry):
            what = "It" if entry.type == "run.finished" else "The notice"
            tell(f"{what} had nowhere to go, and waits in `matins inbox`.")
        else:
            tell(f"To {entry.target}:", state(entry.state, "."), entry.last_error)


def _on_its_way(entry: Entry) -> bool:
    return entry.state in ("pending", "sending") and not _in_the_inbox(entry)


def _in_the_inbox(entry: Entry) -> bool:
    return entry.target.partition(":")[0] == INBOX
