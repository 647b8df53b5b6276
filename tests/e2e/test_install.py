"""Installed outside the checkout, on a machine with no Redis."""

import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.stack import BIN
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv", path=BIN) or shutil.which("uv")


def call(*command, **options):
    subprocess.run(list(map(str, command)), check=True, stdin=subprocess.DEVNULL, **options)


@pytest.mark.timeout(400)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_add_and_up_just_work(stack, tmp_path, receiver, source):
    copy, venv = tmp_path / "copy", tmp_path / "venv"
    shutil.copytree(ROOT / "matins", copy / "matins", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        call(UV, "build", "--quiet", "--wheel", cwd=copy)
        [requirement] = (copy / "dist").glob("*.whl")
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Copy"]):
            call(*git, *arguments)
        requirement = f"matins @ git+file://{copy}"
    call(UV, "venv", "--quiet", "--python", sys.executable, venv)
    call(UV, "pip", "install", "--quiet", "--python", venv / "bin" / "python", requirement)
    shutil.rmtree(copy)

    stack.program = str(venv / "bin" / "matins")
    stack.env |= {"PATH": str(venv / "bin"), "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    added = stack.cli("add", "every 1s", "--command", "echo hello", "--deliver", receiver.target)
    assert "Fetching Valkey" in added.stderr
    up = stack.spawn(stack.program, "up")
    until(lambda: receiver.requests, 90)
    assert "Sign in" in httpx2.get(f"{stack.url(up)}/login").text
    assert ".[mcp]" in stack.cli("mcp", code=1).stderr
    assert ".[flower]" in stack.cli("flower", code=1).stderr
    stack.cli("down")
    assert up.wait(30) == 0
