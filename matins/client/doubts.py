"""Signs that a new job will fail. They are only notices: the workers may be set up differently from here."""

import os
from collections.abc import Iterator
from pathlib import Path

from matins.backend import Backend
from matins.model.job import Definition


def doubts(job: Definition, backend: Backend) -> Iterator[str]:
    agent = backend.settings.agent
    for name in job.toolsets or []:
        if name.startswith("mcp:") and name[4:] not in agent.mcp:
            yield f"There is no [agent.mcp.{name[4:]}] in the settings here."
    if job.interpreter and not os.path.exists(os.path.expanduser(job.interpreter)):  # noqa: PTH110, PTH111
        yield f"The interpreter {job.interpreter} is not on this machine. Runs will fail unless the workers have it."
    if job.prompt and not (job.model or job.agent_command or agent.model or agent.command or agent.fallback):
        yield "No model is set here. Give the job --model PROVIDER:MODEL, or set model under [agent]."
    if job.call and not job.workdir and Path.cwd() != Path.home():
        module = job.call.partition(":")[0].partition(".")[0]
        if os.path.exists(f"{module}.py") or os.path.exists(f"{module}/__init__.py"):  # noqa: PTH110 - never raises
            yield f"{module} is in this folder, but a job imports from its workdir. To use it, add --workdir ."
    if job.script and _runs_nohow(Path(job.script)):
        yield f"Matins cannot tell how to run {job.script}. Name it .sh or .py, or start it with a #! line."


def _runs_nohow(script: Path) -> bool:
    if script.suffix.lower() in (".sh", ".bash", ".py") or os.access(script, os.X_OK):
        return False
    try:
        with script.open("rb") as file:
            return file.read(2) != b"#!"
    except OSError:
        return False
