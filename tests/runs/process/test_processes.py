import os
import sys
import threading

import pytest

from matins.core.model.run import MAX_OUTPUT
from matins.runs.process import child
from tests.support.waiting import alive, lines, until

# A child, one in a session of its own, and one that has also left its parent; none of them heeds SIGTERM.
FAMILY = f"""
trap '' TERM
escape="import os, sys, time; os.setsid(); os.write(1, b'%d\\n' % os.getpid()); time.sleep(100)"
sleep 100 & echo $! >> pids
{sys.executable} -c "$escape" >> pids &
({sys.executable} -c "$escape" >> pids &)
echo $$ >> pids
echo started
wait
"""


@pytest.fixture
def script(tmp_path):
    def write(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)

    return write


def test_a_command(world):
    run, said = world.run(command="echo out; echo err >&2")
    assert (run.state, run.exit_code, said.output, said.stderr) == ("ok", 0, "out\n", "err\n")


def test_a_failure_names_its_cause(world):
    run, said = world.run(command="echo 1429 rows; echo 'disk full' >&2; exit 3")
    assert (run.state, run.exit_code, run.error) == ("error", 3, "It exited with code 3.\ndisk full")
    assert said.output == "1429 rows\n"


def test_a_death_by_signal_is_named(world):
    assert "signal 9" in world.run(command="kill -9 $$")[0].error


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a b.sh", "[[ -n $BASH_VERSION ]] && echo yes"),
        ("a.bash", "echo yes"),
        ("a.py", "import sys\r\nif __name__ == '__main__' and sys.argv == [__file__]: print('yes')\r\n"),
        ("tool", "#!/bin/sh\necho yes"),
    ],
)
def test_scripts(world, script, name, text):
    assert world.run(script=script(name, text))[1].output == "yes\n"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [("a.sh", "echo hi\r\n", "Windows line endings"), ("a.txt", "hi", "Cannot tell how")],
)
def test_a_script_that_cannot_run_says_why(world, script, name, text, said):
    assert said in world.run(script=script(name, text))[0].error


def test_what_is_missing_on_the_worker_is_a_failed_run_that_names_it(world):
    assert "/gone/a.sh" in world.run(script="/gone/a.sh")[0].error
    assert "workdir /gone" in world.run(command="true", workdir="/gone")[0].error


def test_the_workdir_is_the_scripts_folder_else_home(world, script, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/")
    assert world.run(script=script("a.sh", "pwd -P"))[1].output == f"{tmp_path}\n"
    assert world.run(command="pwd")[1].output == "/\n"


def test_a_child_gets_only_what_it_is_meant_to(world, monkeypatch):
    for name in ("OPENAI_API_KEY", "PYTHONPATH", "MATINS_DELIVER_THREAD_ID", "PASSED"):
        monkeypatch.setenv(name, "the worker's")
    before = dict(os.environ)
    run, said = world.run(
        command="env", name="n", env={"PASSED": None, "SET": "1"}, deliver="webhook:http://h/x"
    )
    seen = dict(line.split("=", 1) for line in said.output.splitlines())
    expected = {
        "PASSED": "the worker's",
        "SET": "1",
        "MATINS_JOB_ID": run.job_id,
        "MATINS_JOB_NAME": "n",
        "MATINS_RUN_ID": run.id,
        "MATINS_ATTEMPT": "1",
        "MATINS_SCHEDULED_FOR": "2027-01-04T00:00:00+00:00",
        "MATINS_DELIVER_PLATFORM": "webhook",
        "MATINS_DELIVER_CHAT_ID": "http://h/x",
        "MATINS_DELIVER_THREAD_ID": "",
        "OPENAI_API_KEY": None,
        "PYTHONPATH": None,
    }
    assert {name: seen.get(name) for name in expected} == expected
    assert os.environ == before


def test_a_secret_reaches_the_child_but_not_the_output_or_the_store(world, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "swordfish")
    run, said = world.run(
        command="echo ${#API_TOKEN} $API_TOKEN | tee /dev/stderr; false", env={"API_TOKEN": None}
    )
    assert said.output == said.stderr == "9 ***\n"
    assert "swordfish" not in run.error + str(world.dump())


def test_reading_stdin_does_not_hang(world):
    assert world.run(command="cat; echo end")[1].output == "end\n"


def test_bytes_that_are_not_text(world):
    assert world.run(command=r"printf 'a\377\000b'")[1].output == "a\ufffd\0b"


def test_huge_output_keeps_its_head_and_tail(world):
    output = world.run(command="echo first; head -c 300000000 /dev/zero; echo last")[1].output
    assert output.startswith("first\n")
    assert output.endswith("last\n")
    assert "300,000,011 bytes in all" in output
    assert len(output.encode()) <= MAX_OUTPUT


@pytest.mark.parametrize("has_pidfd", [True, False])
def test_an_exit_ends_the_run_though_a_child_still_holds_its_pipes(world, monkeypatch, has_pidfd):
    if not has_pidfd:
        monkeypatch.setattr(child, "_exit_descriptor", lambda pid: None)
    run, said = world.run(command="sleep 100 & echo $!")
    assert (run.state, alive(said.output)) == ("ok", True)
    os.kill(int(said.output), 9)


def start(world, **options):
    """A run that is under way, and the thread that does it."""
    run = world.client.run(world.add(**options))
    (worker := threading.Thread(target=world.work)).start()
    return run, worker


def test_what_python_prints_shows_at_once_and_survives_a_cancel(world, script):
    path = script("x.py", "import time; print('begun'); time.sleep(100)")
    run, worker = start(world, command=f"{sys.executable} {path}")
    until(lambda: world.client.output(run).output)
    world.client.cancel(run)
    worker.join()
    assert world.client.output(run).output == "begun\n"


@pytest.mark.parametrize(("stream", "descriptor"), [("output", 1), ("stderr", 2)])
def test_live_output_goes_on_past_what_is_kept(world, tmp_path, stream, descriptor):
    steps = "for step in a b; do echo $step; until [ -e $step ]; do sleep 0.02; done; done; echo end"
    run, worker = start(world, command=f"exec >&{descriptor}; seq 1 400000; {steps}", workdir=tmp_path)
    shown = ""
    for piece in world.client.follow(run.id):
        shown += getattr(piece, stream)
        if shown[-2] in "ab":
            assert getattr(world.client.output(run), stream).endswith(shown[-20:])
            (tmp_path / shown[-2]).touch()
    worker.join()
    assert (shown.startswith("1\n2\n"), shown.endswith("\n400000\na\nb\nend\n")) == (True, True)
    assert shown.count("\n400000\n") == 1


@pytest.mark.parametrize("how", ["timeout", "cancelled", "taken back"])
def test_a_stop_ends_the_whole_tree(world, script, tmp_path, how):
    world.configure(worker={"lease": "1s"})
    run = world.client.run(
        world.add(script=script("family.sh", FAMILY), timeout="4s" if how == "timeout" else "1h").id
    )
    message = world.broker.queues["runs"].pop()
    worker = threading.Thread(target=world.worker.execute, args=(message.id, "runs", message.stamp))
    worker.start()
    until(lambda: len(lines(tmp_path / "pids")) == 4 and world.client.output(run.id).output)
    if how == "cancelled":
        world.client.cancel(run.id)
    elif how == "taken back":
        world.redis.hset(world.key(f"run:{run.id}"), "token", "another worker's")
    worker.join()
    assert not any(map(alive, lines(tmp_path / "pids")))
    assert world.client.get_run(run.id).state == ("running" if how == "taken back" else how)
    assert world.client.output(run.id).output == "started\n"


def test_a_run_that_ends_by_itself_is_never_signalled(world, monkeypatch):
    sent = []
    monkeypatch.setattr(os, "kill", lambda *arguments: sent.append(arguments))
    monkeypatch.setattr(os, "killpg", lambda *arguments: sent.append(arguments))
    states = [world.run(command="true")[0].state, world.run(command="true", env={"SHELL": "/gone"})[0].state]
    assert (states, sent) == (["ok", "error"], [])


def test_a_fault_of_the_workers_own_is_a_failed_run(world, monkeypatch):
    monkeypatch.setattr(child, "inherited", lambda: 1 / 0)
    run, _ = world.run(command="true")
    assert (run.state, "ZeroDivisionError" in run.error) == ("error", True)


def test_a_targets_password_does_not_reach_the_output(world):
    said = world.run(
        command="echo $MATINS_DELIVER_CHAT_ID", deliver="webhook:http://u:swordfish@h/x?token=abcdefgh"
    )[1]
    assert said.output == "http://u:***@h/x?token=***\n"


def test_a_script_that_is_a_pipe_does_not_block_the_worker(world, tmp_path):
    os.mkfifo(tmp_path / "a.sh")
    assert "not a regular file" in world.run(script=tmp_path / "a.sh")[0].error


def test_a_drain_waits_for_a_claim_that_is_under_way_and_hands_its_run_back(world, monkeypatch):
    world.configure(worker={"grace": "10ms"})
    run = world.client.run(world.add(command="sleep 100"))
    claim, claiming = world.store.runs.claim, threading.Event()

    def slow_claim(*arguments, **options):
        claiming.set()
        until(lambda: world.worker._grace_is_over)
        return claim(*arguments, **options)

    monkeypatch.setattr(world.store.runs, "claim", slow_claim)
    message = world.broker.queues["runs"].popleft()
    threading.Thread(target=world.worker.execute, args=message, daemon=True).start()
    assert claiming.wait(30)
    world.worker.drain()
    handed_back = world.client.get_run(run.id)
    assert (handed_back.state, handed_back.attempt) == ("queued", 1)
