"""`matins step` and `matins sleep`."""

import subprocess

import pytest

from tests.support.stack import BIN


@pytest.fixture
def start(world, code):
    return lambda source, **options: world.run(schedule="manual", **code.shell(source), **options)


def test_a_later_attempt_prints_what_the_step_printed(world, code, start):
    run, _ = start(
        """
        matins step fetch -- sh -c 'echo fetch >> done; printf "a\\377 b\\n\\n"' | od -An -c >> printed
        matins step send -- sh -c 'test -e flag || { touch flag; exit 3; }'
        """,
        retries=1,
        env={"PATH": "/usr/bin:/bin"},
    )
    assert run.exit_code == 3
    assert (world.go_on(run, "5s")[0].state, code.done) == ("ok", ["fetch"])
    first, second = (code.folder / "printed").read_text().splitlines()
    assert first == second
    assert first.split() == ["a", "377", "b", "\\n", "\\n"]
    assert world.steps(run) == [("fetch", "ok", 1), ("send", "ok", 2)]


@pytest.mark.parametrize(
    "wait",
    [
        "matins sleep 2h",
        "x=$(matins sleep 2h; echo inner >> done)",
        "matins sleep 2h | cat",
        "trap 'echo trap >> done' TERM EXIT; matins sleep 2h; trap - TERM EXIT",
        "setsid -w sh -c 'matins sleep 2h; echo inner >> done'",
        "matins step outer -- sh -c 'matins sleep 2h; echo inner >> done'",
    ],
)
def test_no_script_runs_on_past_a_sleep(world, code, start, wait):
    run, said = start(f"echo before\n{wait}\necho after >> done")
    assert (run.state, code.done, said.output) == ("waiting", [], "before\n")
    run, said = world.go_on(run, "2h")
    assert (run.state, code.done[-1], said.output) == ("ok", "after", "before\n")


@pytest.mark.parametrize("span", ["", "5", "2x", "--hours 2"])
def test_nor_past_one_that_cannot_be_read(code, start, span):
    run, _ = start(f"matins sleep {span}; echo after >> done")
    assert (run.state, run.error.startswith("Cannot sleep"), code.done) == ("error", True, [])


def test_a_poll_is_not_repeated_by_each_wake(world, code, start):
    run, _ = start(
        "until matins step poll -- sh -c 'echo poll >> done; test -e ready'; do matins sleep 1m; done"
    )
    world.go_on(run, "1m")
    (code.folder / "ready").touch()
    assert (world.go_on(run, "1m")[0].state, len(code.done)) == ("ok", 3)


def test_only_the_last_try_is_the_value(world, code, start):
    run, said = start(
        "matins step a --retries 2 --retry-wait 0 -- "
        "sh -c 'echo $MATINS_STEP_KEY >> done; wc -l < done; test $(wc -l < done) = 2'"
    )
    assert (said.output.strip(), said.stderr.strip(), world.steps(run)) == ("2", "1", [("a", "ok", 2)])
    assert code.done == [world.client.steps(run.id)[0].key] * 2


def test_a_step_that_was_killed_does_not_hold_up_a_sleep(start):
    script = "matins step a -- sh -c 'kill -9 $PPID'; matins sleep 1h"
    assert start(script)[0].state == "waiting"


@pytest.mark.parametrize(
    ("step", "code_", "cause"),
    [
        ("big -- yes", 1, "output of step 'big' is larger"),
        ("a -- no-such-program", 127, "could not start"),
        ("a true", 2, "Write it as"),
        ("a --retries many -- true", 2, "Write it as"),
        ("'' -- true", 1, "needs a name"),
    ],
)
def test_bad_input(start, step, code_, cause):
    run, _ = start(f"matins step {step}")
    assert (run.exit_code, cause in run.error, "Traceback" in run.error) == (code_, True, False)


def test_a_process_that_a_run_left_behind_is_outside_it(code, start):
    _, said = start("echo $MATINS_JOURNAL")
    step = [BIN / "matins", "step", "a", "--", "echo", "ran"]
    assert (
        subprocess.check_output(step, env={"MATINS_JOURNAL": said.output.strip(), "PATH": "/bin"}) == b"ran\n"
    )


def test_outside_a_run_a_script_still_works():
    script = f"echo in | {BIN}/matins step a -- cat && {BIN}/matins sleep 10ms && {BIN}/matins step b -- sh -c 'exit 4'"
    ran = subprocess.run(script, shell=True, capture_output=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (4, b"in\n", b"")
