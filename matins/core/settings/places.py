"""Where a job's files are on this machine."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from matins.core.errors import NotFoundError
from matins.core.model.job import Definition
from matins.core.settings.model import Settings


def _home() -> Path:
    return _home_at(os.environ.get("HOME"))


@cache
def _home_at(_variable: str | None) -> Path:
    return Path.home()


def located(path: str, base: Path | None = None) -> Path:
    """A stored path on this machine. A relative one counts from `base`, else from HOME."""
    return (base or _home()) / os.path.expanduser(path)  # noqa: PTH111 - pathlib raises for an unknown ~user


def script_path(job: Definition, script: str) -> Path:
    return located(script, located(job.workdir) if job.workdir else None)


def workdir(job: Definition) -> Path:
    if job.workdir:
        return located(job.workdir)
    script = job.script or job.monitor_script
    return located(script).parent if script else _home()


def skill_folder(name: str, job: Definition, settings: Settings) -> Path:
    """A skill is a folder with a SKILL.md, given by its path or found by its name."""
    folder = workdir(job)
    roots = [folder / "skills", settings.home / "skills", *map(located, settings.agent.skill_dirs)]
    places = [located(name, folder)] if "/" in name else []
    places += [root / name for root in roots]
    with suppress(OSError):
        places += [group / name for root in roots if root.is_dir() for group in sorted(root.iterdir())]
    if found := next((place for place in places if os.path.isfile(place / "SKILL.md")), None):  # noqa: PTH113 - never raises
        return found
    raise NotFoundError(
        f"The skill {name} is missing: there is no {name}/SKILL.md in {' or '.join(map(str, roots))}."
    )
