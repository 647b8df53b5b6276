import sys

import pytest

from matins import context
from matins.core import run_context

MODULE = """
import sys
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


def test_the_three_states_of_a_variable(monkeypatch):
    monkeypatch.setenv("MATINS_DELIVER_CHAT_ID", "the worker's")

    def read():
        return context.get("MATINS_DELIVER_CHAT_ID", "default")

    assert run_context.isolated({"MATINS_DELIVER_CHAT_ID": "set"}, read) == "set"
    assert run_context.isolated({}, read) == ""
    assert read() == "the worker's"
    monkeypatch.delenv("MATINS_DELIVER_CHAT_ID")
    assert read() == "default"
