import os
import sys
import threading
from pathlib import Path

import pytest

from matins import context
from matins.core import run_context
from matins.runs.environment import finding_matins
from matins.worker.actions import inline
from matins.worker.actions.inline_guard import InlineGuard
from tests.support.waiting import until

MODULE = """
import os, sys, time
from matins import context

def greet(who="world"):
    print("noise")
    return f"hello {who}"

async def later():
    return {"run": context.get("MATINS_RUN_ID")}

def nothing():
    pass

def fail():
    raise KeyError("no such report")

def leave():
    sys.exit(4)

def vanish():
    os._exit(5)

def fork():
    if not (child := os.fork()):
        os._exit(6)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

def meddle(folder):
    os.environ.update(PATH="/nowhere", LEFT_OVER="1")
    del os.environ["HOME"]
    os.chdir(folder)
    while not os.path.exists("done"):
        time.sleep(0.02)

def where(fail=False):
    assert not fail
    return f"{os.getpid()} {os.environ['WORKERS_OWN']}"
"""


@pytest.fixture(params=[False, True], ids=["child", "inline"])
def call(request, world, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "reports.py").write_text(MODULE)
    return lambda name, **options: world.run(
        call=name, inline=request.param, **{"workdir": tmp_path} | options
    )


def test_what_it_returns_is_the_output(call):
    assert call("reports:greet", args={"who": "you"})[1].output == "hello you"


def test_an_async_function_sees_its_run(call):
    run, said = call("reports:later")
    assert said.output == f'{{"run": "{run.id}"}}'


def test_returning_nothing_is_silent(call):
    run, _ = call("reports:nothing")
    assert (run.state, run.silent) == ("ok", True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("reports:fail", "KeyError: 'no such report'"),
        ("reports:leave", "4"),
        ("reports:vanish", "5"),
        ("reports:gone", "no attribute 'gone'"),
        ("gone:greet", "No module named 'gone'"),
    ],
)
def test_a_failure_names_its_cause(call, name, cause):
    run, _ = call(name)
    assert run.state == "error"
    assert cause in run.error


def test_two_workdirs_with_the_same_module_name_stay_apart(call, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "reports.py").write_text("def greet(): return 'the other'")
    outputs = [call("reports:greet")[1].output, call("reports:greet", workdir=other)[1].output]
    assert outputs == ["hello world", "the other"]


def test_a_process_that_a_function_forks_can_exit(call):
    assert call("reports:fork")[1].output == "6"


@pytest.fixture
def add_inline(world, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(inline, "guard", InlineGuard())
    monkeypatch.setenv("WORKERS_OWN", "passed on")
    (tmp_path / "reports.py").write_text(MODULE)
    return lambda name, **options: world.add("manual", call=name, inline=True, workdir=tmp_path, **options)


def test_an_inline_functions_variables_and_folder_reach_no_other_job(world, add_inline, tmp_path):
    before = (dict(os.environ), Path.cwd())
    world.client.run(add_inline("reports:meddle", args={"folder": str(tmp_path)}))
    (worker := threading.Thread(target=world.work)).start()
    try:
        until(lambda: Path.cwd() == tmp_path)
        _, said = world.run(command="echo $PATH $LEFT_OVER", env={"LEFT_OVER": None})
    finally:
        (tmp_path / "done").touch()
        worker.join()
    assert said.output == f"{finding_matins(before[0])['PATH']}\n"
    assert (dict(os.environ), Path.cwd()) == before


def test_what_its_import_sets_stays_for_the_function_and_reaches_no_process(world, add_inline, tmp_path):
    (tmp_path / "configured.py").write_text(
        "import os\nos.environ['WORKERS_OWN'] = 'changed'\ndef read(): return os.environ['WORKERS_OWN']"
    )
    job = add_inline("configured:read")
    assert [world.run(job)[1].output for _ in range(2)] == ["changed"] * 2
    assert world.run(command="echo $WORKERS_OWN", env={"WORKERS_OWN": None})[1].output == "passed on\n"
    assert os.environ["WORKERS_OWN"] == "passed on"


def test_what_an_import_within_the_function_sets_is_there_at_its_next_call(world, add_inline, tmp_path):
    (tmp_path / "late_settings.py").write_text("import os\nos.environ['APP_DB'] = 'one'")
    (tmp_path / "late.py").write_text(
        "import os\ndef read():\n import late_settings\n return os.environ['APP_DB']"
    )
    job = add_inline("late:read")
    assert [world.run(job)[1].output for _ in range(2)] == ["one"] * 2
    assert "APP_DB" not in os.environ


def crash(world, job, runs=1):
    """The job's worker dies with these runs in hand. Returns what each prints when it is tried again."""
    started = [world.client.run(job) for _ in range(runs)]
    for _ in started:
        world.claim()
    world.tick("20s")
    world.rescue()
    world.work()
    return [world.client.output(run).output for run in started]


def runs_inline(world, job):
    return world.run(job)[1].output == f"{os.getpid()} passed on"


def test_a_run_whose_worker_died_is_tried_again_in_a_child_and_an_innocent_job_stays_inline(
    world, add_inline
):
    job = add_inline("reports:where", overlap="allow")
    for _ in range(2):
        for output in crash(world, job, runs=2):
            assert (output.endswith(" passed on"), output.split()[0] == str(os.getpid())) == (True, False)
        assert runs_inline(world, job)


@pytest.mark.parametrize("on_lost", [None, "report"])
def test_a_job_that_two_workers_in_a_row_died_under_stays_in_a_child_until_it_is_edited(
    world, add_inline, on_lost
):
    job = add_inline("reports:where", on_lost=on_lost)
    for _ in range(2):
        crash(world, job)
    assert [runs_inline(world, job) for _ in range(2)] == [False, False]
    assert runs_inline(world, world.client.edit(job, name="mended"))


def test_one_death_is_enough_if_the_function_fails_in_the_child_too(world, add_inline):
    job = add_inline("reports:where", args={"fail": True})
    crash(world, job)
    assert "runs in a child process" in world.run(job)[1].stderr


def test_the_three_states_of_a_variable(monkeypatch):
    monkeypatch.setenv("MATINS_DELIVER_CHAT_ID", "the worker's")

    def read():
        return context.get("MATINS_DELIVER_CHAT_ID", "default")

    assert run_context.isolated({"MATINS_DELIVER_CHAT_ID": "set"}, read) == "set"
    assert run_context.isolated({}, read) == ""
    assert read() == "the worker's"
    monkeypatch.delenv("MATINS_DELIVER_CHAT_ID")
    assert read() == "default"
