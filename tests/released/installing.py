import subprocess

import pytest

from tests.support.installing import ROOT, Environment

RELEASE = "7da1846c9d33fd78b0c792cd4b19bd2883e5430a"


def install_release(folder):
    """The path of the release's own `matins`, installed from this clone's history."""
    archive = folder / "matins.tar.gz"
    command = ["git", "archive", "--prefix=matins/", f"--output={archive}", RELEASE]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        pytest.fail(
            f"These tests install commit {RELEASE[:7]}, which git cannot find here: {done.stderr.strip()}\n"
            "They need a clone with its history. For a shallow one, run: git fetch --unshallow",
            pytrace=False,
        )
    environment = Environment(folder / "venv")
    environment.install(archive)
    return str(environment.bin / "matins")
