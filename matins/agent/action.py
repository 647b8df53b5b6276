"""A prompt for an agent. Everything that can stop it comes before the model is called."""

from matins.agent import prechecks
from matins.agent.dependencies import Dependencies
from matins.agent.outside import ask_outside
from matins.agent.prompt import PromptBuilder
from matins.core.model.base import Model
from matins.core.model.run import MonitorState, Result
from matins.core.model.values import START
from matins.core.settings.choice import NoModelError, candidates, outside_command
from matins.runs.attempt import Attempt, RunError
from matins.runs.step_matching import Call

_PREPARING = Call("preparing", "prepare")


class _Prepared(Model):
    seen: MonitorState | None = None
    report: str | None = None
    gathered: str | None = None


def prompt_action(dependencies: Dependencies, attempt: Attempt) -> Result:
    job = attempt.job
    command = outside_command(job, attempt.settings.agent)
    if command and (attempt.run.reply_to or set(job.approve) - {START}):
        what = "go on with a conversation" if attempt.run.reply_to else "wait for the approval of a tool call"
        raise RunError(f"It was not started: an outside agent cannot {what}. Use the built-in agent.")
    try:
        models = [] if command else candidates(job, attempt.settings.agent, attempt.variables)
    except NoModelError as error:
        raise RunError(str(error), fault="model") from None
    prompt_builder = PromptBuilder(attempt, dependencies.memory)

    prepared = _prepare(attempt)
    if isinstance(prepared, Result):
        return prepared
    if prepared.report:
        prompt_builder.add("What the monitor saw", prepared.report)
    if prepared.gathered:
        prompt_builder.add("What the job's script printed", prepared.gathered)

    if command:
        silent = ask_outside(attempt, command, prompt_builder)
    else:
        from matins.agent.session import ask  # seconds to import, which a worker of scripts is spared

        silent = ask(attempt, dependencies, models, prompt_builder)
    return Result("ok", markdown=not job.output_schema, seen=prepared.seen, silent=silent)


def _prepare(attempt: Attempt) -> _Prepared | Result:
    """A step, since an agent that resumes must be shown the same, and a second look might find nothing new."""
    job, journal = attempt.job, attempt.journal
    if not (job.monitor_script or job.monitor_url or job.script):
        return _Prepared()
    if recorded := journal.recorded(_PREPARING):
        return _Prepared.model_validate_json(recorded)
    seen = report = gathered = None
    if job.monitor_script or job.monitor_url:
        seen, report = prechecks.monitored_change(attempt)
        if report is None:
            return Result("ok", gated=True, seen=seen)
    if job.script:
        code, gathered = prechecks.run_gate(attempt, job.script)
        if gathered is None and not job.silence:
            raise RunError("Its script did not wake the agent, and the job has --no-silence.", code)
        if gathered is None:
            return Result("ok", exit_code=code, gated=True, seen=seen)
    prepared = _Prepared(seen=seen, report=report, gathered=gathered)
    journal.end(journal.begin(_PREPARING).key, prepared.model_dump_json().encode(), shown=gathered or report)
    return prepared
