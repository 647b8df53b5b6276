"""One agent session: a fresh one for every run."""

from zoneinfo import ZoneInfo

from pydantic_ai import Agent
from pydantic_ai.exceptions import AgentRunError, ModelHTTPError, UnexpectedModelBehavior

from matins.model.run import Result
from matins.worker.agent.event_loop import await_for
from matins.worker.agent.models import model_for
from matins.worker.attempt import Attempt, RunError

_EMPTY = "The model's reply was empty. To say nothing on purpose, it must reply [SILENT]."


def ask(attempt: Attempt, prompt: str) -> Result:
    model = model_for(attempt.job.model, attempt.backend.settings.agent)
    agent = Agent(model, instructions=_instructions(attempt), retries=0)
    try:
        answer = await_for(attempt, lambda: agent.run(prompt))
    except ModelHTTPError as error:
        raise RunError(
            f"The model {error.model_name} answered HTTP {error.status_code}: {error.body}"
        ) from None
    except UnexpectedModelBehavior as error:
        raise RunError(f"The model's reply was empty or unusable: {error.message}") from None
    except AgentRunError as error:
        raise RunError(f"The model {model.model_name} at {model.base_url} failed: {error}") from None
    if not answer.output.strip():
        raise RunError(_EMPTY)
    attempt.output.write(answer.output.encode(errors="replace"))
    return Result(
        "ok", markdown=True, response_id=answer.response.provider_response_id, session_id=answer.run_id
    )


def _instructions(attempt: Attempt) -> str:
    run, job = attempt.run, attempt.job
    now = (run.started_at or run.scheduled_for).astimezone(ZoneInfo(job.timezone))
    return (
        f"You are running unattended as the scheduled job {job.name or run.job_id!r} ({job.schedule}). "
        f"It is {now:%A %Y-%m-%d %H:%M} in {job.timezone}. Nobody can answer questions. "
        "Your final reply is delivered to the job's owner as it is. "
        "If there is nothing worth reporting, reply with exactly [SILENT] and nothing else."
    )
