"""`@job`, and `apply --module`."""

import subprocess
import sys

import pytest

from matins import InputError

MODULE = """
from datetime import timedelta
from matins import job

print("Noise")

@job("daily at 3", retries=3, timeout=timedelta(minutes=5))
def nightly():
    return "Built"

@job(after="nightly", name="tidy up")
async def tidy(): ...
"""


@pytest.fixture
def apply(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (tmp_path / "reports").mkdir()

    def run(source, **options):
        (tmp_path / "reports/jobs.py").write_text(source)
        return {each.name: each.action for each in world.client.apply("reports.jobs", **options).changes}

    return run


def test_a_dry_run_an_apply_and_a_prune(world, apply):
    added = {"nightly": "add", "tidy up": "add"}
    assert (apply(MODULE, dry_run=True), world.client.jobs()) == (added, [])
    assert apply(MODULE) == added
    assert (world.run("nightly")[1].output, world.client.job("nightly").timeout.seconds) == ("Built", 300)
    shorter = MODULE.partition("@job(after")[0]
    assert apply(shorter, prune=True) == {"nightly": "keep", "tidy up": "remove"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import nothing_here", r"jobs.py:1:\nModuleNotFoundError: No module named 'nothing_here'"),
        ("def (", "SyntaxError"),
        ("", "no function with @job"),
        (MODULE.replace("retries", "retrys"), r"jobs.py:7: .*retries"),
        (MODULE.replace("3,", "object(),"), "object is not JSON"),
        (MODULE.replace("nightly()", "nightly(day)"), "missing a required argument: 'day'"),
        (MODULE + "job('daily')(lambda: 1)", "top of a module"),
        (MODULE + "@job\ndef bare(): ...", "needs its schedule"),
    ],
)
def test_a_mistake_is_placed_and_stores_nothing(world, apply, source, cause):
    with pytest.raises(InputError, match=cause):
        apply(source)
    assert world.client.jobs() == []


def test_a_module_does_not_take_anothers_job(world, apply, tmp_path):
    apply(MODULE)
    (tmp_path / "other.py").write_text(MODULE)
    with pytest.raises(InputError, match=r"module reports\.jobs has a job of this name too"):
        world.client.apply("other")


def test_a_declared_function_stays_plain_and_loads_no_client():
    checks = "import sys; print(nightly(), type(nightly).__name__, {'redis', 'pydantic'} & {*sys.modules})"
    printed = subprocess.check_output([sys.executable, "-c", MODULE + checks], text=True)
    assert printed == "Noise\nBuilt function set()\n"
