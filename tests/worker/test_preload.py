import json
import os
import signal

import psutil
import pytest

from tests.support.waiting import until

WORK = """
import heavy

def main(do=""):
    exec(do)
    heavy.uses += 1
    return [heavy.WORD, heavy.uses, heavy.IMPORTED_BY, os.getpid(), os.getsid(0), os.environ["MATINS_RUN_ID"]]
"""


@pytest.fixture
def heavy(code):
    def write(word):
        source = f"import os\nWORD, uses, IMPORTED_BY = {word}, 0, os.getpid()"
        (code.folder / "heavy.py").write_text(source)

    write("os.environ['WORD']")
    return write


@pytest.fixture
def call(world, code, heavy):
    job = world.add("manual", **code.function(WORK), preload="heavy", env={"WORD": "a"})

    def run(do=""):
        run = world.client.run(job, args={"do": do})
        run, output = world.go_on(run, "0s")
        return json.loads(output.output) if run.state == "ok" else run

    run.job = job
    return run


def test_each_run_has_its_own_process_from_one_import(world, call):
    first, second = call(), call()
    assert first[:3] == second[:3] == ["a", 1, first[2]]
    assert len({first[2], first[3], second[3]}) == 3
    assert second[4:] == [second[3], world.client.runs()[0].id]


def test_changed_code_and_changed_variables_are_picked_up(world, call, heavy):
    template = call()[2]
    world.client.edit(call.job, env={"WORD": "b"})
    assert call()[0] == "b"
    world.client.edit(call.job, env={"WORD": "a"})
    heavy("'changed'")
    assert call()[0] == "changed"
    until(lambda: not psutil.pid_exists(template))


def test_a_crashed_template_is_replaced_and_its_run_goes_on(call):
    template = call("os.kill(os.getppid(), 9)")[2]
    os.kill(replacement := call()[2], signal.SIGKILL)
    assert len({template, replacement, call()[2]}) == 3


@pytest.mark.parametrize(
    ("do", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise SystemExit(3)", "code 3"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
    ],
)
def test_a_failure_is_told_as_any_childs(call, do, cause):
    assert cause in call(do).error


def test_an_import_that_fails_is_quoted_until_it_is_mended(call, heavy):
    heavy("1 / 0")
    assert "Preloading heavy failed" in (error := call().error)
    assert "ZeroDivisionError" in error
    heavy("'mended'")
    assert call()[0] == "mended"


@pytest.mark.parametrize(
    "do",
    [
        "os.system('sleep 100 & echo $! > done; wait')",
        "if not os.fork():\n os.setsid()\n os.fork() and os._exit(0)\n did(os.getpid())\ntime.sleep(100)",
    ],
)
def test_a_timeout_ends_the_runs_processes_and_not_the_template(world, call, code, do):
    template = call()[2]
    world.client.edit(call.job, timeout="1s")
    assert call(do).state == "timeout"
    pid = int(code.done[0])
    until(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    world.client.edit(call.job, timeout=None)
    assert call()[2] == template


def test_it_has_steps_and_sleeps(world, call, code):
    run = call("matins.step('a', did, 'a'); matins.sleep('1h')")
    assert (run.state, world.go_on(run, "1h")[0].state, code.done) == ("waiting", "ok", ["a"])
