"""A prompt for an agent. Everything that can stop it comes before the model is called."""

from matins.model.run import Result
from matins.settings.choice import NoModelError, candidates, outside_command
from matins.worker.agent import gates
from matins.worker.agent.briefing import Briefing
from matins.worker.agent.outside import ask_outside
from matins.worker.attempt import Attempt, RunError


def run_prompt(attempt: Attempt, prompt: str) -> Result:
    job = attempt.job
    command = outside_command(job, attempt.backend.settings.agent)
    try:
        models = [] if command else candidates(job, attempt.backend.settings.agent, attempt.variables)
    except NoModelError as error:
        raise RunError(str(error), fault="model") from None
    briefing = Briefing(attempt, prompt)

    seen = None
    if job.monitor_script or job.monitor_url:
        if (change := gates.monitored_change(attempt)) is None:
            return Result("ok", gated=True)
        seen, report = change
        briefing.add("What the monitor saw", report)
    if job.script:
        if (gathered := gates.gathered(attempt, job.script)) is None:
            return Result("ok", exit_code=0, gated=True, seen=seen)
        briefing.add("What the job's script printed", gathered)

    if command:
        ask_outside(attempt, command, briefing)
    else:
        from matins.worker.agent.session import ask  # seconds to import, which a worker of scripts is spared

        ask(attempt, models, briefing)
    return Result("ok", markdown=True, seen=seen)
