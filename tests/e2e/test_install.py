"""Installed outside the checkout, on a machine with no Redis."""

import shutil

import httpx2
import pytest

from tests.support.installing import Environment, build_wheel, commit_copy
from tests.support.waiting import until


@pytest.mark.timeout(400)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_add_and_up_just_work(stack, tmp_path, receiver, source):
    copy, venv = commit_copy(tmp_path / "copy"), Environment(tmp_path / "venv")
    venv.install(build_wheel(copy) if source == "wheel" else f"matins @ git+file://{copy}")
    shutil.rmtree(copy)

    stack.program = str(venv.bin / "matins")
    stack.env |= {"PATH": str(venv.bin), "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    added = stack.cli("add", "every 1s", "--command", "echo hello", "--deliver", receiver.target)
    assert "Fetching Valkey" in added.stderr
    up = stack.spawn(stack.program, "up")
    until(lambda: receiver.requests, 90)
    assert "Sign in" in httpx2.get(f"{stack.url(up)}/login").text
    assert ".[mcp]" in stack.cli("mcp", code=1).stderr
    assert ".[flower]" in stack.cli("flower", code=1).stderr
    stack.cli("down")
    assert up.wait(30) == 0
