"""Real workers are killed, stopped and restarted under runs that have steps."""

import signal

import pytest

from tests.support.http_server import HANG
from tests.support.waiting import until

STAGES = """
def wait_for(name):
    did(f"begin {name}")
    while not (HERE / name).exists():
        time.sleep(0.01)

def main():
    matins.step("one", did, "one")
    matins.step("two", wait_for, "go")
    return matins.step("three", wait_for, "on")
"""


def test_a_killed_run_goes_on_at_the_step_that_was_cut_off(stack, code):
    _, worker = stack.start("beat", "worker")
    run = stack.client.run(stack.client.add("manual", **code.function(STAGES)))
    until(lambda: "begin go" in code.done)
    assert [(step["name"], step["state"]) for step in stack.json("steps", run.id)] == [
        ("one", "ok"),
        ("two", "running"),
    ]
    worker.kill()
    stack.start("worker")
    until(lambda: code.done.count("begin go") == 2)
    (code.folder / "go").touch()
    (code.folder / "on").touch()
    assert stack.client.wait(run.id, timeout=60).state == "ok"
    assert code.done == ["one", "begin go", "begin go", "begin on"]
    assert [step.attempts for step in stack.client.steps(run.id)] == [1, 2, 1]


@pytest.mark.parametrize("inline", [False, True])
def test_a_stopping_worker_hands_over_at_the_next_steps_end(stack, code, inline):
    stack.configure(worker__grace="10m")
    [worker] = stack.start("worker")
    run = stack.client.run(stack.client.add("manual", inline=inline, **code.function(STAGES)))
    until(lambda: "begin go" in code.done)
    worker.send_signal(signal.SIGTERM)
    until(lambda: "letting runs finish" in worker.log.read_text())
    (code.folder / "go").touch()
    assert worker.wait(60) == 0
    assert (stack.client.get_run(run.id).state, code.done) == ("queued", ["one", "begin go"])
    (code.folder / "on").touch()
    stack.start("worker")
    assert stack.client.wait(run.id, timeout=60).state == "ok"
    assert code.done == ["one", "begin go", "begin on"]


def test_a_sleep_survives_a_restart_of_everything_and_is_waited_through(stack, code):
    stack.up()
    script = "echo before; matins step a -- sh -c 'echo a >> done'; matins sleep 5s; echo after"
    job = stack.client.add("manual", **code.shell(script))
    run = stack.client.run(job)
    until(lambda: stack.client.get_run(run.id).state == "waiting")
    stack.cli("down")
    stack.up()
    assert stack.cli("output", run.id, "--follow").stdout == "before\nafter\n"
    waited = stack.cli("run", job.id, "--wait")
    assert (waited.stdout, "sleeps" in waited.stderr, code.done) == ("before\nafter\n", True, ["a", "a"])


@pytest.mark.parametrize(("on_lost", "state"), [(None, "ok"), ("report", "lost")])
def test_an_agent_that_is_killed_in_turn_20_repeats_only_that_call(stack, code, model_server, on_lost, state):
    stack.configure(**{f"agent__{name}": value for name, value in model_server.settings().items()})
    model_server.calls = [("shell", {"command": f"echo {turn} >> done"}) for turn in range(21)]
    model_server.script = [None] * 19 + [HANG]
    _, worker = stack.start("beat", "worker")
    job = stack.client.add("manual", prompt="Go", toolsets=["shell"], workdir=code.folder, on_lost=on_lost)
    run = stack.client.run(job)
    until(lambda: len(model_server.requests) == 20, 60)
    worker.kill()
    stack.start("worker")
    run = stack.client.wait(run.id, timeout=90)
    assert run.state == state
    if state == "ok":
        assert (code.done, len(model_server.requests)) == ([str(turn) for turn in range(21)], 23)
        assert (run.input_tokens, run.tool_calls) == (220, 21)
