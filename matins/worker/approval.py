"""`--approve start`: a person sees what a run would do, before it does anything."""

import json
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from matins.core.errors import InputError
from matins.core.model.job import Definition
from matins.core.model.question import APPROVE, MAX_TEXT
from matins.core.model.run import Result
from matins.core.model.secrets import masked
from matins.core.model.values import START
from matins.core.settings.choice import outside_command
from matins.core.settings.places import script_path, workdir
from matins.runs.attempt import Attempt, RunError

_SHOWN = {
    "command": "Command",
    "script": "Script",
    "script_args": "Its arguments",
    "message": "Message",
    "call": "Function",
    "preload": "After importing",
    "task": "Celery task",
    "celery": "Of the application",
    "queue": "To the queue",
    "task_args": "Positional arguments",
    "task_options": "Sent with",
    "args": "Arguments",
    "monitor_script": "Monitor",
    "monitor_url": "Page to watch",
    "agent_command": "Agent",
    "prompt": "Prompt",
    "toolsets": "Toolsets",
    "skills": "Skills",
    "check": "Check",
    "interpreter": "Interpreter",
    "env": "Variables",
    "env_file": "More variables from",
    "attach": "Files to send",
    "workdir": "In the folder",
}
_AGAIN = "This is a further attempt, or the job has changed since the run began.\n\n"


def refused_start(attempt: Attempt) -> Result | None:
    """None if the run may start."""
    job, run = attempt.job, attempt.run
    if START not in job.approve or run.task:
        return None
    # Only the built-in agent resumes without repeating anything. Any other action needs an approval for each attempt.
    has_scripts = job.script or job.monitor_script or job.check
    resumes = job.prompt and not (has_scripts or outside_command(job, attempt.settings.agent))
    unmasked = [getattr(job, name) for name in _SHOWN]
    scope = json.dumps([unmasked, list(map(_digest, _code_files(job))), None if resumes else run.attempt])
    again = _AGAIN if run.attempt > 1 or run.wakes else ""
    try:
        answer = attempt.asker.approve_start(_described(attempt), scope, again)
    except InputError as error:
        raise RunError(str(error)) from None
    if answer.text == APPROVE:
        return None
    if answer.text is None:  # whoever rejects it knows, but here nobody does
        attempt.tell("job.skipped", f"Job '{job.name or run.job_id}' did not start. {answer.outcome}")
    return Result("cancelled", error=f"Its start was not approved. {answer.outcome}")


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


def _code_files(job: Definition) -> list[Path]:
    """The files that the job names. If one is changed while the run waits, it is not what was approved."""
    words = (job.command or "").split()
    programs = [each for each in words[:1] if each.startswith(".")]
    names = [*programs, *(each for each in words if each.endswith((".sh", ".py")))]
    if job.call:
        names.append(job.call.partition(":")[0].replace(".", "/") + ".py")
    scripts = [script_path(job, each) for each in (job.script, job.monitor_script) if each]
    return scripts + [workdir(job) / each for each in names]


def _digest(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        return sha256(path.read_bytes()).hexdigest() if path.is_file() else None
    return None
