"""Which files an agent may touch, and have sent."""

import os
import re
from pathlib import Path

from matins.core.errors import InputError
from matins.core.model.file import plain_name
from matins.core.model.values import granted
from matins.core.settings.choice import outside_command
from matins.core.settings.load import config_file
from matins.core.settings.places import script_path
from matins.runs.attempt import Attempt
from matins.runs.process.child import existing_workdir

# Only what looks like a path: a digest may well have a line about the media.
_PATH = r"""[`"']?(?:[/~$].*?|\S.*?\.[A-Za-z]\w{0,7})[`*"']{0,3}"""
_MEDIA = re.compile(rf"(?m)^[ \t]*[`*]{{0,2}}MEDIA:(?!\*)[ \t]*({_PATH})[ \t\r]*$\n?")


def inside(attempt: Attempt, path: str) -> Path:
    """The real place of a path in the workdir, or in the run's folder for files."""
    root = existing_workdir(attempt).resolve()
    job = attempt.defined
    settings = attempt.settings
    home = Path.home().resolve()
    real = Path(os.path.realpath(root / path.replace("\0", "")))
    if not real.is_relative_to(attempt.files.make_folder().resolve()):
        if not real.is_relative_to(root):
            raise InputError(f"{path} is outside the workdir. Use a path within it.")
        # Writing any of these would be as good as having a shell.
        barred = [script_path(job, each) for each in (job.script, job.monitor_script, job.env_file) if each]
        in_our_home = root.is_relative_to(settings.home) and root != settings.home
        barred += [config_file(), settings.home / "store" if in_our_home else settings.home]
        dotfile = (
            root == home and real != home and real.relative_to(home).parts[0].startswith((".", "Library"))
        )
        if dotfile or any(real.is_relative_to(each.resolve()) for each in barred):
            raise InputError(f"{path} is not a file that a job may touch.")
    if real.exists() and not (real.is_file() or real.is_dir()):
        raise InputError(f"{path} is not a file that a job may touch.")
    return real


def attach_media(attempt: Attempt, reply: str) -> str:
    """The reply without its `MEDIA:path` lines, whose files go out with it."""
    for typed in dict.fromkeys(each.strip("`*\"' ") for each in _MEDIA.findall(reply)):
        try:
            attempt.files.add(_named(attempt, typed))
        except (InputError, OSError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            attempt.files.left_out.append(f"{plain_name(Path(typed).name)} is left out: {cause[:300]}")
    return without_media(reply)


def without_media(reply: str) -> str:
    return _MEDIA.sub("", reply).rstrip() if _MEDIA.search(reply) else reply


def _named(attempt: Attempt, typed: str) -> Path:
    folder, job, agent = attempt.files.make_folder().resolve(), attempt.defined, attempt.settings.agent
    typed = re.sub(r"^\$\{?MATINS_FILES\}?/", "", os.path.expanduser(typed))  # noqa: PTH111 - never raises
    own = Path(os.path.realpath(folder / typed.replace("\0", "")))
    if own.is_relative_to(folder) and own.is_file():
        return own
    if (path := inside(attempt, typed)).is_relative_to(folder):
        raise InputError("there is no such file.")
    # An agent that can read no file must not get at a home folder, or a project's secrets, by naming them.
    if not (outside_command(job, agent) or {"files", "shell"} & {*granted(job.toolsets, agent.toolsets)}):
        is_hidden = any(
            part.startswith(".") for part in path.relative_to(existing_workdir(attempt).resolve()).parts
        )
        if is_hidden or job.prompt_by or not job.workdir:
            raise InputError("this agent may not have it sent. Give the job a --workdir, or --toolset files.")
    return path
