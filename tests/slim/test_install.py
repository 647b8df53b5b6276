"""The ways to install matins-slim, alone and beside the full package."""

import subprocess
import tomllib

import pytest

from tests.support.installing import ROOT, Environment, build_wheel
from tests.support.oldest import SLIM

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

FULL = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def printed(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout.strip()


def test_pip_installs_it_from_git_in_under_40_mb(checkout, tmp_path):
    """Into a plain folder, as for a serverless function, where no .pth file is read."""
    environment, target = Environment(tmp_path / "venv"), tmp_path / "target"
    url = f"git+file://{checkout}#subdirectory=slim"
    environment.install("--target", target, url, installer="pip")
    assert sum(path.stat().st_size for path in target.rglob("*") if path.is_file()) < 40_000_000
    script = "from matins import Matins; print(Matins.__name__)"
    assert printed(environment.python, "-c", script, cwd=target) == "Matins"


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_either_distribution_outlives_the_other(installer, checkout, wheel, tmp_path):
    environment, full = Environment(tmp_path / "venv"), build_wheel(checkout)
    environment.install("--requirements", checkout / "pyproject.toml")  # the libraries, which pip is slow at

    def in_use(command):
        assert "08:00" in printed(environment.bin / command, "next", "daily at 8", cwd=tmp_path)
        return printed(environment.bin / command, "--version", cwd=tmp_path).split()[0]

    environment.install(wheel, installer=installer)
    environment.install(full, installer=installer)
    assert (in_use("matins"), in_use("matins-slim")) == ("matins", "matins")
    environment.uninstall("matins-slim", installer=installer)
    assert in_use("matins") == "matins"
    environment.install(wheel, installer=installer)
    assert in_use("matins") == "matins"
    environment.uninstall("matins", installer=installer)
    assert in_use("matins-slim") == "matins-slim"


def test_doctor_names_a_matins_slim_of_another_version(world, tmp_path, monkeypatch):
    (tmp_path / "matins_slim-99.dist-info").mkdir()
    (tmp_path / "matins_slim-99.dist-info" / "METADATA").write_text("Name: matins-slim\nVersion: 99\n")
    assert not any("matins-slim" in finding for finding in world.client.doctor())
    monkeypatch.syspath_prepend(tmp_path)
    assert any("matins-slim 99 is installed beside" in finding for finding in world.client.doctor())


def test_the_two_are_released_together():
    for key in ("version", "requires-python", "license"):
        assert SLIM[key] == FULL[key]
    assert (ROOT / "slim" / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
