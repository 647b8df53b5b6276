"""A prompt for an agent, perhaps after a script that gathers its input."""

from matins.model.run import MAX_OUTPUT, Result
from matins.worker.attempt import Attempt, RunError
from matins.worker.capture import Capture
from matins.worker.runners.shell import run_script


def run_prompt(attempt: Attempt, prompt: str) -> Result:
    if script := attempt.job.script:
        gathered = Capture(MAX_OUTPUT, attempt.masker.secrets)
        try:
            run_script(attempt, script, gathered)
        except RunError:
            attempt.output.write(gathered.text().encode())
            raise
        if not gathered.text().strip():
            return Result("ok", exit_code=0)
        prompt = f"{prompt}\n\nThe job's script printed this:\n\n{gathered.text()}"

    from matins.worker.agent.session import ask  # seconds to import, which a worker of scripts is spared

    return ask(attempt, prompt)
