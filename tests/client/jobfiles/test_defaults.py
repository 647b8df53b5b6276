import tomllib

import pytest

from matins import InputError

FILE = """
[defaults]
retries = 2
model = "openai:small"
env = { REGION = "${REGION:-eu}", MODE = "slow" }

[[jobs]]
name = "a"
description = "Costs ${MONEY}"
schedule = "daily"
command = "true"
interpreter = "env/bin/python"
skip_dates = [2027-03-01]
env = { MODE = "fast" }

[[jobs]]
name = "b"
schedule = "daily"
message = "Pay ${MONEY}"
retries = 0

[[jobs]]
name = "c"
after = ["a", "b"]
command = "true"
"""


@pytest.fixture
def apply(world, tmp_path):
    (python := tmp_path / "env/bin/python").parent.mkdir(parents=True)
    python.touch(0o755)

    def run(text):
        (file := tmp_path / "jobs.toml").write_text(text)
        return world.client.apply(file)

    return run


def test_defaults_fill_in_what_a_job_leaves_out(world, apply, tmp_path):
    apply(FILE)
    a, b, c = map(world.client.job, "abc")
    assert (a.retries, b.retries, a.model, a.env) == (2, 0, None, {"REGION": "eu", "MODE": "fast"})
    assert (a.description, b.message, c.after) == ("Costs ${MONEY}", "Pay ${MONEY}", [a.id, b.id])
    assert a.interpreter == f"{tmp_path}/env/bin/python"


def test_a_variable_that_is_set_wins_over_its_default(world, apply, monkeypatch):
    monkeypatch.setenv("REGION", "us")
    apply(FILE)
    assert world.client.job("a").env["REGION"] == "us"


def test_an_export_applies_without_a_change(world, apply):
    apply(FILE)
    jobs = world.client.jobs()
    apply(world.client.export().toml())
    assert world.client.jobs() == jobs
    assert [job["name"] for job in tomllib.loads(world.client.export(["b"]).toml())["jobs"]] == ["b"]


@pytest.mark.parametrize(
    ("line", "fix"), [("retrys = 1", "Did you mean 'retries'"), ('name = "a"', "to each job")]
)
def test_a_wrong_default_is_named_with_its_line(apply, line, fix):
    with pytest.raises(InputError, match=f":2.*{fix}"):
        apply(f"[defaults]\n{line}\n[[jobs]]\nname = 'a'")
