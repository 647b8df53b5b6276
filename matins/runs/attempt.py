"""One attempt at a run: what its action works with, and how it is stopped."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeVar

from matins.core import tracing
from matins.core.errors import InputError, StoreUnavailableError
from matins.core.logs import log
from matins.core.model.entry import NewEntry
from matins.core.model.file import File
from matins.core.model.job import Definition
from matins.core.model.run import MAX_OUTPUT, MAX_STDERR, Fault, Result, Session
from matins.core.model.secrets import secrets_in
from matins.core.settings.live import LiveSettings
from matins.core.settings.places import script_path, workdir
from matins.delivery.compose import Composer, as_unsent
from matins.delivery.routing import Router
from matins.runs.asking import Asker
from matins.runs.capture import Capture
from matins.runs.environment import file_variables, job_variables
from matins.runs.files import RunFiles
from matins.runs.inputs import Inputs
from matins.runs.journal import Journal
from matins.store import Store
from matins.store.outage import outage
from matins.store.runs import ClaimedRun

_T = TypeVar("_T")

StopReason = Literal["timeout", "cancelled", "taken back", "shutdown", "paused"]

# Whatever a scheduled run must pass, a person who has asked gets an answer.
_FOR_A_REPLY = {"silence": False, "only_on_change": False, "attach": []} | dict.fromkeys(
    ("check", "script", "monitor_script", "monitor_url", "output_schema")
)


class StoppedError(Exception):
    """The action broke off, as it was asked to."""

    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


class RunError(Exception):
    """The run failed. The message is the cause, as its owner will read it."""

    def __init__(
        self, cause: str, exit_code: int | None = None, *, fault: Fault | None = None, wait: int | None = None
    ) -> None:
        super().__init__(cause)
        self.exit_code, self.fault, self.wait = exit_code, fault, wait


class Attempt:
    def __init__(
        self,
        claimed: ClaimedRun,
        job: Definition,
        store: Store,
        settings: LiveSettings,
        router: Router,
        composer: Composer,
    ) -> None:
        self.defined = job  # without what a reply leaves out
        if claimed.run.reply_to:
            job = job.model_copy(update=_FOR_A_REPLY | {"workdir": str(workdir(job))})
        if claimed.run.args:
            job = job.model_copy(update={"args": job.args | claimed.run.args})
        # An agent's steps are its model and tool calls, which have spans of their own.
        self.trace = tracing.recorder().begin_attempt(claimed.run, with_steps=not job.prompt)
        self.run = self.trace.as_parent(claimed.run)
        self.lease, self.job, self.settings = claimed.lease, job, settings.current
        self.followed, self.contained = claimed.followed and not self.run.is_aside, claimed.contained
        self.inputs, self.files = Inputs(claimed.inputs), RunFiles(self, store.files, self.settings.files)
        self.memory = store.memory
        self.problem = ""  # why it cannot start
        self.session, self._composer = Session(), composer
        self._runs, self.journal = store.runs, Journal(store, self)
        self.asker = Asker(self, self.journal, store.questions, composer)

        own = self._file_variables() | job_variables(job.env)
        self.targets = (
            [self.run.chat.target] if self.run.chat else router.route(job.deliver, job.origin).targets
        )
        self.variables = own | composer.variables(job, self.run, next(iter(self.targets), None))
        self.variables["MATINS_FILES"] = self.files.folder
        if self.run.trial:
            self.variables["MATINS_TRIAL"] = "1"
        places = [
            own,
            job.args,
            job.task_args,
            job.task_options,
            job.deliver,
            job.origin and str(job.origin),
            job.monitor_url,
            job.base_url,
            job.monitor_headers,
        ]
        # A link in these may be meant for the result's reader, so only stderr hides what merely looks like a token.
        texts = [job.command, job.check, job.prompt, job.agent_command, " ".join(job.script_args)]
        places, texts = (
            list(filter(None, [*places, job.failure_target, job.ask_target])),
            list(filter(None, texts)),
        )
        self.masker = settings.masker.including(secrets_in(places) + secrets_in(texts, guessing=False))
        self.output = self.new_output()
        self.stderr = Capture(MAX_STDERR, self.masker.including(secrets_in(texts)).secrets)
        self.saved = (0, 0)  # how much of each stream the store has
        self.saved_transcript = (0, 0)  # its items, and their bytes
        self.started = time.monotonic()
        self.time_waited = 0.0  # in sleeps that were too short to pause for
        self.long_output: File | None = None  # for its followers, if memory cannot hold it
        self.answer = ""  # the key of the step that gave an agent's last reply
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._reason: StopReason | None = None
        self._interrupt: Callable[[], None] | None = None

    def _file_variables(self) -> dict[str, str]:
        try:
            return file_variables(script_path(self.job, self.job.env_file)) if self.job.env_file else {}
        except InputError as error:
            self.problem = str(error)
            return {}

    def new_output(self) -> Capture:
        whole, spill = self.followed or bool(self.job.check), self.files.largest if self.followed else 0
        return Capture(
            MAX_OUTPUT, self.masker.secrets, keep_whole=whole, spill=spill, hashed=self.job.only_on_change
        )

    @property
    def action(self) -> str:
        """A task that has been sent is seen to its end, whatever the job has become since."""
        return "task" if self.run.task else self.job.action

    @property
    def time_left(self) -> float:
        return self.started + self.time_waited + self.job.timeout.total_seconds() - time.monotonic()

    @property
    def stop_reason(self) -> StopReason | None:
        return self._reason or ("timeout" if self.time_left <= 0 else None)

    def stop(self, reason: StopReason) -> None:
        """Ask the action to break off. The first reason stands."""
        with self._lock:
            if self._reason is None:
                self._reason = reason
                self._stopped.set()
                if self._interrupt:
                    self._interrupt()

    def note(self, text: str) -> None:
        """A line of Matins' own in the run's stderr."""
        self.stderr.write(f"{text}\n".encode(errors="replace"))

    def warn(self, text: str) -> None:
        """A reason to doubt the agent's answer, which is sent along with it. The first one stands."""
        if not self.session.warning:
            self.session.warning = text
            self.note(f"Warning: {text}")
            log.warning("run's answer is in doubt", job_id=self.run.job_id, run_id=self.run.id, reason=text)

    def call_store(self, call: Callable[[], _T]) -> _T:
        """A call to the store from inside the run. An outage is waited out, until the attempt is stopped."""
        try:
            return outage.retry_while_unavailable(call, self._stopped)
        except StoreUnavailableError:
            raise StoppedError(self.stop_reason or "timeout") from None

    def note_side_effect(self) -> None:
        """Record, before it happens, that the run has an effect which no step records, and a re-run would repeat."""
        if not self.call_store(lambda: self._runs.note_side_effect(self.lease)):
            raise StoppedError("taken back")
        self.run = self.run.model_copy(update={"has_side_effects": True})

    def send(self, entries: Sequence[NewEntry]) -> None:
        if self.run.trial:
            self.session.unsent += map(as_unsent, entries)
        elif not self.call_store(lambda: self._runs.send(self.lease, entries)):
            raise StoppedError("taken back")

    def tell(self, type: str, text: str) -> None:
        """A notice to the job's failure targets."""
        self.send(self._composer.notice(self.job, self.run, Result("cancelled"), type, text))

    @contextmanager
    def interrupted_by(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Inside the block, `stop` calls `interrupt`, which must not block; never after it."""
        with self._lock:
            if reason := self.stop_reason:
                raise StoppedError(reason)
            outer, self._interrupt = self._interrupt, interrupt
        try:
            yield
        finally:
            with self._lock:
                self._interrupt = outer


# What a job does. It writes the attempt's output, and raises RunError if it fails.
Action = Callable[[Attempt], Result]
