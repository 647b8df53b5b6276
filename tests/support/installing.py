"""Real installs, into environments of their own."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.stack import BIN

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv", path=BIN) or "uv"


def call(*command, **options):
    subprocess.run(list(map(str, command)), check=True, stdin=subprocess.DEVNULL, **options)


def commit_copy(folder):
    """A repository of what the two distributions are built from, as it is now, committed or not."""
    for name in ("matins", "slim"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "dist"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Copy"]):
        call(*git, *arguments)
    return folder


def build_wheel(project):
    """By way of an sdist, as a release is built."""
    call(UV, "build", "--quiet", cwd=project)
    [wheel] = (project / "dist").glob("*.whl")
    return wheel


class Environment:
    """A new virtual environment, which has nothing in it: the installers work on it from outside."""

    def __init__(self, folder):
        call(UV, "venv", "--quiet", "--python", sys.executable, folder)
        self.folder, self.bin, self.python = folder, folder / "bin", folder / "bin" / "python"

    def install(self, *arguments, installer="uv"):
        self._run(installer, "install", *arguments)

    def uninstall(self, name, installer="uv"):
        self._run(installer, "uninstall", name, *(["--yes"] if installer == "pip" else []))

    def _run(self, installer, action, *arguments):
        python = ["--python", self.python]
        command = {"uv": [UV, "pip", action, *python], "pip": [sys.executable, "-m", "pip", *python, action]}
        call(*command[installer], "--quiet", *arguments, cwd=self.folder)
