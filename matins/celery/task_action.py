"""`--task`: sends a task, and waits for its end with no slot. Each wake is one look at the result backend.

Celery runs a task twice if it is sent twice. The claim records the intent to send, and the wait records the send. So
an attempt that follows a lost one, and finds no record, is in doubt.
"""

import threading
import traceback
from contextlib import suppress

from celery import states
from celery.exceptions import NotRegistered

from matins.celery.applications import Application, Ending, NotSentError
from matins.core.errors import InputError
from matins.core.model.run import Result, SentTask
from matins.core.model.time import SECOND, format_duration, millis
from matins.core.model.values import START
from matins.core.settings.celery import chosen_app
from matins.runs.attempt import Attempt, RunError
from matins.worker.actions.call_main import as_output

_SOONEST_LOOK, _LATEST_LOOK = 200, 10 * SECOND


class TaskAction:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._applications: dict[str, Application] = {}

    def __call__(self, attempt: Attempt) -> Result:
        job, run, now = attempt.job, attempt.run, attempt.run.claimed_at
        name, application = self._application(attempt, run.task.app if run.task else job.celery)
        if run.task:
            return _look(attempt, application, run.task, now)
        # A retry needs an id of its own: the backend has the last one's failure.
        id = f"{run.id}-{run.retries + 1}" if run.retries else run.id
        task = SentTask(id=id, app=name, queue=job.queue or application.config.queue, at=now)
        # The wait for a new approval forgets the attempts that were lost before it.
        in_doubt = run.lost_attempts or (START in job.approve and run.hand_backs)
        if not (in_doubt and _was_sent(attempt, application, task)):
            _send(attempt, application, task)
        if application.keeps_result_of(job):
            attempt.journal.wait_for_task(task, now + _SOONEST_LOOK)
        attempt.output.write(
            f"Sent {job.task} to the queue {task.queue}, as task {id}. "
            "No result is kept, so it is not known how it ends.\n".encode()
        )
        return Result("ok")

    def _application(self, attempt: Attempt, name: str | None) -> tuple[str, Application]:
        try:
            name, config = chosen_app(attempt.settings.celery, name)
            with self._lock:
                if name not in self._applications or self._applications[name].config != config:
                    self._applications[name] = Application(config)
                return name, self._applications[name]
        except InputError as error:
            raise RunError(f"{error} Worker {attempt.run.worker} needs that.") from None


def _was_sent(attempt: Attempt, application: Application, task: SentTask) -> bool:
    with suppress(Exception):  # then the doubt stays, and is told
        if application.state(task.id).state != states.PENDING or application.is_with_a_worker(task.id):
            return True
    _tell_doubt(attempt, f"A worker died as it sent task {task.id}. It is sent again, and so may run twice.")
    return False


def _tell_doubt(attempt: Attempt, doubt: str) -> None:
    attempt.note(doubt)
    attempt.tell("run.repeated", f"Job '{attempt.job.name or attempt.run.job_id}': {doubt}")


def _send(attempt: Attempt, application: Application, task: SentTask) -> None:
    try:
        application.send(attempt.job, task)
    except NotSentError as error:
        raise RunError(f"The task was not sent to the broker of [celery.{task.app}]. {error}.") from None
    except Exception as error:
        if attempt.run.retries < attempt.job.retries:  # whose success would hide this failure
            _tell_doubt(
                attempt, f"Sending task {task.id} broke off. It is tried again, and so may run twice."
            )
        raise RunError(
            f"Sending task {task.id} to the broker of [celery.{task.app}] broke off, so it may or may not run: {error}"
        ) from None


def _look(attempt: Attempt, application: Application, task: SentTask, now: int) -> Result:
    trouble = ""
    try:
        ending = application.state(task.id)
    except Exception as error:  # the task goes on all the same, so this waits too
        ending, trouble = Ending(states.PENDING, None, ""), f"Its result backend cannot be read: {error}"
    if ending.state in (*states.READY_STATES, "UNREADABLE"):
        return _ended(attempt, task, ending)
    if attempt.run.cancel:
        attempt.note(_revoked(application, task))
        return Result("cancelled")
    deadline = task.at + millis(attempt.job.timeout)
    if now < deadline:
        pause = min(max((now - task.at) // 4, _SOONEST_LOOK), _LATEST_LOOK)
        attempt.journal.wait_for_task(task, min(now + pause, deadline))

    advice = trouble or "To allow longer, raise the job's --timeout."
    with suppress(Exception):
        if not (trouble or ending.state != states.PENDING or application.is_with_a_worker(task.id)):
            advice = (
                f"No worker has it. Check that one listens to the queue {task.queue}, "
                f"with the result_backend of [celery.{task.app}], and that the task does not ignore its result."
            )
    limit = format_duration(deadline - task.at)
    return Result(
        "timeout", error=f"Its task had not ended after {limit}. {advice}\n{_revoked(application, task)}"
    )


def _revoked(application: Application, task: SentTask) -> str:
    try:
        application.revoke(task.id)
    except Exception as error:
        return f"Task {task.id} could not be revoked, and may go on: {error}"
    return f"Task {task.id} was revoked."


def _ended(attempt: Attempt, task: SentTask, ending: Ending) -> Result:
    attempt.stderr.write(ending.traceback.encode(errors="replace"))
    if ending.state == states.SUCCESS:
        attempt.output.write(as_output(ending.value))
        return Result("ok")
    if ending.state == states.REVOKED:
        raise RunError(f"Its task was not run to its end. Celery says: {ending.value or 'revoked'}.")
    if isinstance(ending.value, NotRegistered):
        raise RunError(
            f"The worker on the queue {task.queue} knows no task {attempt.job.task}. "
            "Check its name, and the job's --queue."
        )
    if ending.state == states.FAILURE:
        raised = (
            "".join(traceback.format_exception_only(ending.value))
            if isinstance(ending.value, BaseException)
            else ""
        )
        raise RunError(f"Its task raised {raised.strip()[:1000] or ending.value}")
    raise RunError(
        'Its task has ended, but its result is not JSON, and Matins reads nothing else. Set result_serializer = "json".'
    )
