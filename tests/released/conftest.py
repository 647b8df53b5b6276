import subprocess

import pytest

from tests.support.installing import ROOT, Environment
from tests.support.redis_server import RedisServer

RELEASE = "7da1846c9d33fd78b0c792cd4b19bd2883e5430a"


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path / "redis")
    yield server
    server.kill()


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The path of the release's own `matins`, installed from this clone's history."""
    folder = tmp_path_factory.mktemp("release")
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
