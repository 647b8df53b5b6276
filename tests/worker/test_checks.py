"""What makes a script's run a success."""

import pytest

HOOK = "webhook:http://127.0.0.1:9/hook"


def test_a_check_reads_the_output_and_decides(world):
    assert world.run(command="echo 3 rows", check="grep -q rows")[0].state == "ok"
    run, said = world.run(
        command="echo none", check="grep -q rows || { echo no rows; exit 4; }", deliver=HOOK
    )
    assert (run.state, run.error) == ("error", "Its --check exited with code 4.\nno rows")
    assert said.output == "none\n"
    assert [entry.type for entry in world.entries()] == ["run.failed"]


def test_a_check_reads_more_than_is_kept(world):
    run, _ = world.run(command="head -c 3000000 /dev/zero", check='test "$(wc -c)" -eq 3000000')
    assert run.state == "ok"


def test_a_check_is_asked_about_silence_too(world):
    assert world.run(command="true", check="grep -q .")[0].state == "error"


def test_a_check_shares_the_timeout(world):
    assert world.run(command="echo", check="sleep 60", timeout="300ms")[0].state == "timeout"


def test_a_failed_run_is_not_checked(world, tmp_path):
    world.run(command="false", check=f"touch {tmp_path}/checked")
    assert not (tmp_path / "checked").exists()


@pytest.mark.parametrize(("code", "state"), [(0, "ok"), (1, "ok"), (24, "ok"), (2, "error")])
def test_further_exit_codes_can_be_a_success(world, tmp_path, code, state):
    (tmp_path / "a.sh").write_text(f"exit {code}")
    (tmp_path / "leaving.py").write_text(f"import sys\ndef go(): sys.exit({code})")
    for action in ({"command": f"exit {code}"}, {"script": tmp_path / "a.sh"}, {"call": "leaving:go"}):
        run, _ = world.run(**action, workdir=tmp_path, ok_exit=[1, 24])
        assert (run.state, run.exit_code) == (state, code)


def test_an_exception_is_no_exit_code(world):
    assert world.run(call="json:loads", ok_exit=[1])[0].state == "error"


@pytest.mark.parametrize("command", ["true", "echo [SILENT]"])
def test_with_no_silence_having_nothing_to_say_is_a_failure(world, command):
    run, _ = world.run(command=command, silence=False)
    assert (run.state, "--no-silence" in run.error) == ("error", True)


def test_a_function_that_only_prints_is_told_why_it_was_silent(world):
    run, _ = world.run(call="builtins:print")
    assert "returned nothing" in world.client.why_silent(run)


@pytest.mark.parametrize(
    ("command", "warned"),
    [
        ("cat a | gzip > db.gz", True),
        ("cat a|&gzip", True),
        ('echo "a" | tr a "b"', True),
        ("set -o pipefail; cat a | gzip", False),
        ("cat a || true", False),
        ("grep 'a|b' \"c|d\" e\\|f # g | h", False),
        ("case $A in a|b) true;; c|d) false;; esac", False),
    ],
)
def test_a_pipe_is_warned_of(world, command, warned):
    assert any("pipefail" in each for each in world.add(command=command).notices) == warned


def test_a_pipe_keeps_its_meaning_until_the_warning_is_followed(world):
    assert world.run(command="false | cat")[0].state == "ok"
    assert world.run(command="set -o pipefail; false | cat", env={"SHELL": "/bin/bash"})[0].state == "error"


@pytest.mark.parametrize("inline", [False, True])
def test_an_alert_leads_with_the_cause(world, tmp_path, inline):
    deep = "".join(f"def f{n}(): f{n + 1}()\n" for n in range(40))
    (tmp_path / "deep.py").write_text(f"{deep}def f40(): raise KeyError('invoice ' + 'x' * 3000)\n")
    (tmp_path / "main.py").write_text("import deep; deep.f0()")
    action = {"call": "deep:f0", "inline": True} if inline else {"script": tmp_path / "main.py"}
    world.run(**action, workdir=tmp_path, deliver=HOOK)
    assert "KeyError: 'invoice" in world.attempts("sent")[0].splitlines()[0]
    assert "KeyError: 'invoice" in world.client.incidents()[0].error
