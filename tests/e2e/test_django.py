"""The example project in examples/django."""

import shutil
import subprocess
import sys

import pytest

from tests.support.installing import ROOT

ORDER = """
from django.test import Client
for total in (30, 12):
    Client(SERVER_NAME="localhost").post("/orders", {"total": total})
"""


@pytest.fixture
def manage(stack):
    shutil.copytree(ROOT / "examples/django", stack.folder, dirs_exist_ok=True)
    return lambda *words: subprocess.run(
        [sys.executable, "manage.py", *words], cwd=stack.folder, env=stack.env, check=True
    )


def test_its_own_tests_pass_with_no_store(stack, manage):
    manage("test")
    assert not stack.home.exists()


def test_a_view_enqueues_and_a_declared_job_reports(stack, manage):
    manage("migrate")
    stack.env["DJANGO_SETTINGS_MODULE"] = "shop.settings"
    del stack.env["MATINS_TIMEZONE"]
    stack.start("worker")
    assert "1 added" in stack.cli("apply", "--module", "shop.jobs").stdout
    manage("shell", "-c", ORDER)
    assert [stack.client.wait(run.id).state for run in stack.client.runs()] == ["ok", "ok"]
    assert stack.cli("run", "sales", "--wait").stdout.strip() == "Confirmed orders come to 42."
    assert [(job["preload"], job["timezone"]) for job in stack.json("list")] == [
        (["django"], "Europe/Berlin")
    ]
    confirmed = stack.cli(
        "enqueue",
        "shop.jobs:confirm",
        "--arg",
        "order_id:=1",
        "--preload",
        "django",
        "--env",
        "DJANGO_SETTINGS_MODULE",
        "--wait",
    )
    assert "is confirmed" in confirmed.stdout
