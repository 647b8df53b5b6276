"""Signs that a new job will fail. They are only notices: the workers may be set up differently from here."""

import os
import socket
from collections.abc import Iterator
from pathlib import Path

from matins.core.errors import NotFoundError
from matins.core.model.job import Definition
from matins.core.settings import Settings
from matins.core.settings.choice import NoModelError, candidates, is_known_provider, outside_command
from matins.core.settings.places import skill_folder
from matins.store import Store


def preflight_warnings(job: Definition, settings: Settings) -> Iterator[str]:
    agent = settings.agent
    for name in job.toolsets or []:
        if name.startswith("mcp:") and name[4:] not in agent.mcp:
            yield f"There is no [agent.mcp.{name[4:]}] in the settings here."
    if job.interpreter and not os.path.exists(os.path.expanduser(job.interpreter)):  # noqa: PTH110, PTH111
        yield f"The interpreter {job.interpreter} is not on this machine. Runs will fail unless the workers have it."
    yield from missing_keys(job, settings)
    for skill in job.skills:
        try:
            skill_folder(skill, job, settings)
        except NotFoundError as error:
            yield str(error)
    if job.provider and not is_known_provider(job.provider):
        yield f"Matins knows no provider called {job.provider}. Check the spelling, or give --base-url in its place."
    if job.script and _runs_nohow(Path(job.script)):
        yield f"Matins cannot tell how to run {job.script}. Name it .sh or .py, or start it with a #! line."


def missing_keys(job: Definition, settings: Settings) -> Iterator[str]:
    """What a worker with these settings and this environment would lack."""
    agent = settings.agent
    if job.prompt and not (job.env_file or outside_command(job, agent)):
        try:
            candidates(job, agent, {name: value for name, value in job.env.items() if value})
        except NoModelError as error:
            yield str(error)
    for name, value in job.env.items():
        if value is None and name not in os.environ:
            yield f"{name} is to be passed on from the worker, and is not set here. Set it where the workers run."


def other_host_warnings(job: Definition, store: Store) -> Iterator[str]:
    """A file on this machine may be on no other."""
    script = job.script or job.monitor_script
    if script and not store.embedded and os.path.isfile(script):  # noqa: PTH113 - never raises
        hosts = {role.host for role in store.fleet.roles() if job.pool in role.pools}
        if others := sorted(hosts - {socket.gethostname()}):
            yield (
                f"Workers on {', '.join(others[:3])} serve its pool too. If {script} is only on this machine, "
                "start `matins worker --pool NAME` here, and give the job that --pool."
            )


def _runs_nohow(script: Path) -> bool:
    if script.suffix.lower() in (".sh", ".bash", ".py") or os.access(script, os.X_OK):
        return False
    try:
        with script.open("rb") as file:
            return file.read(2) != b"#!"
    except OSError:
        return False
