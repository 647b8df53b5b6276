"""A prompt for an agent. Everything that can stop it comes before the model is called."""

from matins.agent import prechecks
from matins.agent.dependencies import Dependencies
from matins.agent.outside import ask_outside
from matins.agent.prompt import PromptBuilder
from matins.core.model.run import Result
from matins.core.settings.choice import NoModelError, candidates, outside_command
from matins.runs.attempt import Attempt, RunError


def prompt_action(dependencies: Dependencies, attempt: Attempt) -> Result:
    job = attempt.job
    command = outside_command(job, attempt.settings.agent)
    try:
        models = [] if command else candidates(job, attempt.settings.agent, attempt.variables)
    except NoModelError as error:
        raise RunError(str(error), fault="model") from None
    prompt_builder = PromptBuilder(attempt, dependencies.memory)

    seen = None
    if job.monitor_script or job.monitor_url:
        seen, report = prechecks.monitored_change(attempt, dependencies.memory)
        if report is None:
            return Result("ok", gated=True, seen=seen)
        prompt_builder.add("What the monitor saw", report)
    if job.script:
        code, gathered = prechecks.run_gate(attempt, job.script)
        if gathered is None and not job.silence:
            raise RunError("Its script did not wake the agent, and the job has --no-silence.", code)
        if gathered is None:
            return Result("ok", exit_code=code, gated=True, seen=seen)
        prompt_builder.add("What the job's script printed", gathered)

    if command:
        silent = ask_outside(attempt, command, prompt_builder)
    else:
        from matins.agent.session import ask  # seconds to import, which a worker of scripts is spared

        silent = ask(attempt, dependencies, models, prompt_builder)
    return Result("ok", markdown=True, seen=seen, silent=silent)
