"""A run's journal, as one attempt holds it. Any of the run's threads and processes may call it."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Literal, NamedTuple, NoReturn, Protocol, TypeVar

from matins.core.errors import InputError
from matins.core.model.job import Definition
from matins.core.model.run import Run, SentTask
from matins.core.model.secrets import Masker
from matins.core.model.step import MAX_JOURNAL, wake_time
from matins.core.model.time import SECOND
from matins.core.steps.link import Paused
from matins.core.tracing.base import AttemptTrace
from matins.runs.step_matching import Call, KnownSteps, id_in
from matins.store import Store
from matins.store.journals import StoredStep
from matins.store.leases import Lease
from matins.store.questions import NewQuestion

_T = TypeVar("_T")

_SHORT_SLEEP = 1.0  # seconds; to start the run again would take about as long
_FOR_OTHER_SLEEPERS = 0.5  # seconds
# So many starts are written at once. In a faster burst, only those of steps that turn out to last.
_STARTS_A_SECOND = 50
_READ_AHEAD = 1 << 18  # bytes
_NO_STEPS = KnownSteps([])  # until they are loaded
_SHOWN = 200  # characters of a value


class Owner(Protocol):
    """The attempt."""

    lease: Lease
    run: Run
    job: Definition
    masker: Masker
    time_waited: float
    trace: AttemptTrace

    @property
    def stop_reason(self) -> str | None: ...
    def call_store(self, call: Callable[[], _T]) -> _T: ...
    def note(self, text: str) -> None: ...


class Begun(NamedTuple):
    verdict: Literal["run", "ok", "error", "unknown"]
    key: str
    value: bytes = b""


@dataclass(frozen=True, slots=True)
class Pause:
    """Why the run's code is broken off. With no field, the run is handed to another worker."""

    wake_at: int | None = None
    failure: str | None = None
    questions: tuple[NewQuestion, ...] = ()
    task: SentTask | None = None  # whose end it looks for again when it wakes

    @property
    def waits(self) -> bool:
        return bool(self.wake_at or self.questions)


class _UnderWay(NamedTuple):
    step: StoredStep
    caller: str
    since: float
    deadline: float | None = None  # of a sleep; a question's is infinite
    may_start_threads: bool = False  # or processes, which do not know that they are inside it
    question: NewQuestion | None = None


class Journal:
    def __init__(self, store: Store, owner: Owner) -> None:
        self._store, self._owner = store, owner
        self._changed = threading.Condition()
        self._known = _NO_STEPS
        self._values: dict[str, bytes] = {}
        self._under_way: dict[str, _UnderWay] = {}
        self._unwritten: set[str] = set()
        self._noted: set[str] = set()
        self._size = self._sleeps = 0
        self._starts = (0, 0)  # a second, and how many steps began in it
        self._written = self.closed = False
        self.pause: Pause | None = None
        self.hand_over = False  # the worker is stopping
        self.latest = ""  # the key of the step that was begun or replayed last

    def begin(self, call: Call) -> Begun:
        with self._changed:
            step = self._take(call)
            key = self.latest = self._owner.run.step_key(step.id)
            self._known.start_over(step)
            if step.is_settled(self._sleeps) and not step.unknown:
                self._note_other_arguments(step, call)
                # One inside another is needed again if that one is retried.
                value = self._values.get(step.id, b"") if step.parent else self._values.pop(step.id, b"")
                return Begun("ok" if step.state == "ok" else "error", key, value)
            if step.unknown or (step.once and step.state == "running" and step.attempts):
                step.state, step.unknown, step.error = "error", True, "It was cut off, and is not repeated."
                self._write(step, ago=0)
                return Begun("unknown", key)
            if call.is_heading:
                step.state, step.attempts, step.is_heading = "ok", 1, True
                self._write(step, ago=0)
                return Begun("ok", key)
            if self._written:
                self._hand_over_if_asked()
            step.error = ""
            self._start(step, call.caller, may_start_threads=call.kind == "python" and not step.unordered)
            return Begun("run", key)

    def recorded(self, call: Call) -> bytes | None:
        """The value of a step that a run takes once at most, if it has finished. This begins nothing."""
        with self._changed:
            self._load()
            step = self._known.first(call)
            return self._values.get(step.id) if step and step.state == "ok" else None

    def read_ahead(self, key: str) -> list[tuple[StoredStep, bytes]]:
        """The steps that followed this one, with their values. To ask for each would be most of a replay's time."""
        with self._changed:
            steps = self._known.lend(last := self._known.by_key(key))
            sizes = accumulate(len(self._values.get(step.id, b"")) for step in steps)
            self._known.settle_loan(last, sum(size <= _READ_AHEAD for size in sizes))
            return [(step, self._values.get(step.id, b"")) for step in steps]

    def give_back(self, key: str, used: int) -> None:
        """The code took another way, after so many of the steps that were read ahead."""
        with self._changed:
            self._known.settle_loan(self._known.by_key(key), used)

    def again(self, key: str, caller: str, error: str) -> None:
        """For a step's own retry. It stays under way through its wait, so that no sleep cuts its tries short."""
        with self._changed:
            self._check_open()
            step = self._known.by_key(key)
            self._known.start_over(step)
            step.error, before = self._owner.masker.everything(error)[:1000], self._under_way.get(step.id)
            self._start(step, caller, may_start_threads=bool(before and before.may_start_threads))

    def end(self, key: str, value: bytes, error: str | None = None, *, shown: str | None = None) -> None:
        with self._changed:
            step = self._known.by_key(key)
            began = self._under_way.pop(step.id, None)
            if too_much := self._size + len(value) > MAX_JOURNAL:
                value = b""
                error = (
                    f"With step {step.name!r}, the run's steps have over {MAX_JOURNAL >> 20} MiB of values. "
                    "Write large values to files, and keep their paths."
                )
            mask = self._owner.masker.everything
            step.state, step.error = ("ok", "") if error is None else ("error", mask(error)[:1000])
            step.sleeps_before = 0 if error is None else self._sleeps
            shown = value[: 20 * _SHOWN].decode(errors="replace") if shown is None else shown[: 20 * _SHOWN]
            step.shown = mask(shown)[:_SHOWN] if error is None and shown not in ("", "null") else ""
            self._write(step, value, ago=round((time.monotonic() - began.since) * SECOND) if began else 0)
            self._owner.trace.end_step(step.id, step.state)
            self._size += len(value)
            if step.parent:
                self._values[step.id] = value
            if too_much:
                self._stop(Pause(failure=error))
            self._changed.notify_all()
            # An agent goes on to its next step at once, and after its last it has only to finish.
            if error is None and not self._owner.job.prompt:
                self._hand_over_if_asked()

    def reject(self, key: str, error: str) -> None:
        """A finished step's value has turned out to be of no use."""
        with self._changed, suppress(Paused):
            step = self._known.by_key(key)
            step.state, step.sleeps_before = "error", self._sleeps
            step.error = self._owner.masker.everything(error)[:1000]
            self._write(step, ago=step.finished_at - step.started_at)

    def leave(self, key: str) -> None:
        """Its caller has given up on it, without an outcome."""
        with self._changed:
            self._under_way.pop(id_in(key), None)
            self._owner.trace.end_step(id_in(key), "interrupted")
            self._changed.notify_all()

    def sleep(self, spelled: str, call: Call) -> None:
        """Returns once the time is over. Or pauses the run, as soon as that would cut off no other thread's step."""
        with self._changed:
            try:
                wake_time(spelled, 0)
                self._load()
                # Its span may be computed, or the recorded sleep may be another thread's.
                if self._known.is_in_doubt(call):
                    self._changed.wait_for(lambda: False, _FOR_OTHER_SLEEPERS)
                step = self._take(call)
            except InputError as error:  # which the code might ignore, and go on without having waited
                self._stop(Pause(failure=str(error)))
            if step.state == "ok":
                return
            now = self._owner.call_store(self._store.now)
            if not step.wake_at:
                self._start_wait(step, now, wake_time(spelled, now))
            since = time.monotonic()
            deadline = since + (step.wake_at - now) / SECOND
            if 0 < deadline - since <= _SHORT_SLEEP:
                self._owner.time_waited += deadline - since
            self._under_way[step.id] = _UnderWay(step, call.caller, since, deadline)
            while (left := deadline - time.monotonic()) > 0:
                self._check_open()
                self._pause_if_idle()
                self._changed.wait(min(left, 0.2))
            del self._under_way[step.id]
            step.state = "ok"
            self._write(step, ago=max(now, step.wake_at) - step.started_at)
            self._owner.trace.record_wait(step.name, step.parent, "ok", step.finished_at - step.started_at)
            self._hand_over_if_asked()

    def begin_question(self, call: Call, timeout: int, *, afresh: bool) -> tuple[StoredStep, bytes | None]:
        """Its step, and the value of that if it has finished. With `afresh`, an earlier answer does not count."""
        with self._changed:
            step = self._take(call)
            if step.state == "ok" and not afresh:
                return step, self._values.get(step.id, b"")
            if step.state != "running" or not step.attempts:
                now = self._owner.call_store(self._store.now)
                self._start_wait(step, now, now + timeout)
            return step, None

    def wait_for_answer(self, step: StoredStep, call: Call, question: NewQuestion) -> NoReturn:
        """Pauses the run, as soon as that would cut off no other thread's step."""
        with self._changed:
            self._let_repeat(step)
            self._under_way[step.id] = _UnderWay(
                step, call.caller, time.monotonic(), math.inf, question=question
            )
            if call.unordered:
                self._changed.wait_for(lambda: False, _FOR_OTHER_SLEEPERS)
            while True:
                self._check_open()
                self._pause_if_idle()
                self._changed.wait(0.2)

    def end_question(
        self, step: StoredStep, value: bytes, *, shown: str = "", error: str | None = None
    ) -> None:
        with self._changed:
            waited = (self._owner.call_store(self._store.now) - step.started_at) / SECOND
            self._under_way[step.id] = _UnderWay(step, "", time.monotonic() - waited)
            state = "ok" if error is None else "error"
            self._owner.trace.record_wait(step.name, step.parent, state, round(waited * SECOND))
            self.end(step.id, value, error, shown=shown)

    def asked_beside(self, step: StoredStep) -> set[str]:
        """The questions that were asked in the same place."""
        with self._changed:
            return {
                each.id
                for each in self._known.inside(step.parent)
                if each.name == step.name and each.state != "error"
            }

    def never_repeat(self, key: str) -> None:
        """From here on, if the step is cut off, it is not run again."""
        with self._changed:
            self._check_open()
            step = self._known.by_key(key)
            step.once = True
            self._write(step, ago=0)

    def fail(self, cause: str) -> NoReturn:
        """In a way that the run's code cannot catch, and go on as if nothing had happened."""
        with self._changed:
            self._stop(Pause(failure=cause))

    def wait_for_task(self, task: SentTask, until: int) -> NoReturn:
        with self._changed:
            self._stop(Pause(until, task=task))

    def write_starts(self) -> None:
        """Of the steps that began in a burst, and are still under way. It waits for nothing."""
        if self._unwritten and self._changed.acquire(blocking=False):
            try:
                for each in filter(None, map(self._under_way.get, self._unwritten)):
                    ago = round((time.monotonic() - each.since) * SECOND)
                    self._store.journals.write(self._owner.lease, each.step, b"", ago, None)
                self._unwritten.clear()
            finally:
                self._changed.release()

    def close(self) -> None:
        self.closed = True

    def _take(self, call: Call) -> StoredStep:
        self._check_open()
        self._load()
        others = [each for each in self._under_way.values() if each.caller != call.caller]
        outer = (each.step.id for each in others if each.may_start_threads and not call.parent)
        step = self._known.take(call, next(outer, ""))
        if not step.name:
            step.name, step.once = self._owner.masker.everything(call.name), call.once
            step.unordered = step.unordered or any(each.step.group == step.group for each in others)
        return step

    def _note_other_arguments(self, step: StoredStep, call: Call) -> None:
        if step.arguments != call.arguments and step.group not in self._noted:
            self._noted.add(step.group)
            self._owner.note(
                f"Step {step.name!r} was not run again, though its arguments are not those that it had. "
                "If they come from the time or from a query, take those in a step too."
            )

    def _load(self) -> None:
        if self._known is not _NO_STEPS:
            return
        owner, read = self._owner, partial(self._store.journals.read, self._owner.run.id)
        steps, self._values = owner.call_store(read) if owner.run.has_journal else ([], {})
        self._known, self._size = KnownSteps(steps), sum(map(len, self._values.values()))
        self._sleeps = sum(bool(step.wake_at) for step in steps)

    def _start(self, step: StoredStep, caller: str, *, may_start_threads: bool) -> None:
        now = time.monotonic()
        step.state, step.attempts = "running", step.attempts + 1
        self._under_way[step.id] = _UnderWay(step, caller, now, None, may_start_threads)
        self._owner.trace.begin_step(step.id, step.name, step.parent, step.attempts)
        for id in self._unwritten - self._under_way.keys():  # it was given up, and must still hold its place
            self._write(self._known.by_key(id), ago=0)
        self._starts = (int(now), self._starts[1] + 1 if self._starts[0] == int(now) else 1)
        if step.once or step.unordered or self._starts[1] <= _STARTS_A_SECOND:
            self._write(step, ago=0)
        else:
            self._unwritten.add(step.id)

    def _start_wait(self, step: StoredStep, now: int, until: int) -> None:
        self._sleeps += not step.wake_at
        step.state, step.error, step.attempts = "running", "", step.attempts + 1
        step.started_at, step.wake_at = now, until
        self._write(step, ago=0)
        self._let_repeat(step)

    def _let_repeat(self, waiting: StoredStep) -> None:
        """A tool that waits expects to be run again."""
        for outer in map(self._known.by_key, self._ancestors(waiting)):
            if outer.once:
                outer.once = False
                self._write(outer, ago=0)

    def _write(self, step: StoredStep, value: bytes = b"", *, ago: int) -> None:
        owner = self._owner
        job = None if self._written else owner.job
        self._unwritten.discard(step.id)
        if not owner.call_store(partial(self._store.journals.write, owner.lease, step, value, ago, job)):
            self.close()  # it was taken back
            raise Paused
        self._written, step.finished_at = True, step.started_at + ago

    def _pause_if_idle(self) -> None:
        sleeps = [each for each in self._under_way.values() if each.deadline]
        blocked = {each.caller for each in sleeps}
        around = {id for each in sleeps for id in self._ancestors(each.step)}
        busy = any(each.caller not in blocked and id not in around for id, each in self._under_way.items())
        first = min(sleeps, key=lambda each: (each.question is not None, each.step.wake_at))
        if not busy and (first.deadline or 0) - time.monotonic() > _SHORT_SLEEP:
            questions = tuple(each.question for each in sleeps if each.question)
            self._stop(Pause(None if first.question else first.step.wake_at, questions=questions))

    def _ancestors(self, step: StoredStep) -> list[str]:
        return [step.parent, *self._ancestors(self._known.by_key(step.parent))] if step.parent else []

    def _hand_over_if_asked(self) -> None:
        if self.hand_over and not self._under_way:
            self._stop(Pause())

    def _check_open(self) -> None:
        if self.pause or self.closed or self._owner.stop_reason:
            raise Paused

    def _stop(self, pause: Pause) -> NoReturn:
        if not self.closed:
            self.pause = self.pause or pause
        self._changed.notify_all()
        raise Paused
