"""`--approve start`: a person sees what a run would do, before it does anything."""

import json
from contextlib import suppress
from hashlib import sha256

from matins.core.errors import InputError
from matins.core.model.job import Definition
from matins.core.model.question import APPROVE, MAX_TEXT
from matins.core.model.run import Result
from matins.core.model.secrets import masked
from matins.core.model.values import START
from matins.core.settings.choice import outside_command
from matins.core.settings.places import script_path
from matins.runs.attempt import Attempt, RunError

_SHOWN = {
    "command": "Command",
    "script": "Script",
    "script_args": "Its arguments",
    "message": "Message",
    "call": "Function",
    "args": "Arguments",
    "monitor_script": "Monitor",
    "agent_command": "Agent",
    "prompt": "Prompt",
    "check": "Check",
    "env": "Variables",
    "env_file": "More variables from",
    "attach": "Files to send",
    "workdir": "In the folder",
}


def refused_start(attempt: Attempt) -> Result | None:
    """None if the run may start."""
    job = attempt.job
    if START not in job.approve:
        return None
    # Only the built-in agent resumes without repeating anything. Any other action needs an approval for each attempt.
    resumes = job.prompt and not outside_command(job, attempt.settings.agent)
    unmasked = [getattr(job, name) for name in _SHOWN]
    scope = json.dumps(
        [unmasked, job.interpreter, _script_digest(job), None if resumes else attempt.run.attempt]
    )
    try:
        answer = attempt.asker.approve_start(_described(attempt), scope)
    except InputError as error:
        raise RunError(str(error)) from None
    return (
        None
        if answer.text == APPROVE
        else Result("cancelled", error=f"Its start was not approved. {answer.outcome}")
    )


def _described(attempt: Attempt) -> str:
    values = {label: value for name, label in _SHOWN.items() if (value := getattr(attempt.job, name))}
    lines = [
        f"{label}:\n{value if isinstance(value, str) else json.dumps(masked(value), ensure_ascii=False)}"
        for label, value in values.items()
    ]
    if (file := attempt.inputs.file) and (size := file.stat().st_size):
        fits = size <= MAX_TEXT // 4
        shown = (
            file.read_bytes().decode(errors="replace").rstrip()
            if fits
            else f"({size:,} bytes, too many to show)"
        )
        lines.append(f"{'Reply' if attempt.run.reply_to else 'Input'}:\n{shown}")
    return "\n\n".join(["Start this run?", *lines])


def _script_digest(job: Definition) -> str | None:
    """So that a script which is changed while the run waits is not the one that was approved."""
    with suppress(OSError):
        return job.script and sha256(script_path(job, job.script).read_bytes()).hexdigest()
    return None
