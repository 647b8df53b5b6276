"""The promise, on real processes."""

import os
import signal
import time

import psutil
import pytest

from matins.core.model.time import instant
from tests.support.http_server import HANG
from tests.support.waiting import alive, lines, until

# Notes its start, waits for the test's word, then says so.
GATED = "echo $$ >> started; until [ -e go ]; do sleep 0.05; done; echo finished"


def entry_states(stack):
    return [entry.state for entry in stack.client.deliveries()]


def test_a_receiver_that_was_down_gets_the_result_once_and_the_job_ran_once(stack, down_receiver):
    stack.up()
    (stack.folder / "report.sh").write_text("echo ran >> ran; echo the report")
    stack.cli("add", "in 1s", "--script", "report.sh", "--name", "report", "--deliver", down_receiver.target)
    until(lambda: any(entry.retry_count >= 1 for entry in stack.client.deliveries()))
    assert "1 waiting" in stack.cli("list").stdout

    down_receiver.start()
    until(lambda: entry_states(stack) == ["delivered"])
    assert [content.splitlines()[-1] for content in down_receiver.contents] == ["the report"]
    assert lines(stack.folder / "ran") == ["ran"]


def test_killing_a_worker_ends_its_children_and_another_runs_the_run(stack, receiver):
    _, _, worker = stack.start("beat", "deliver", "worker")
    job = stack.client.add("in 100ms", command=GATED, workdir=stack.folder, deliver=receiver.target)
    [orphan] = until(lambda: lines(stack.folder / "started"))
    worker.kill()
    until(lambda: not alive(orphan))

    (stack.folder / "go").touch()
    stack.start("worker")
    [run] = stack.finished(job)
    assert (run.state, run.attempt) == ("ok", 2)
    until(lambda: entry_states(stack) == ["delivered"])
    assert len(receiver.requests) == 1


def test_killing_delivery_in_mid_send_resends_under_the_same_id(stack, receiver):
    receiver.script = [HANG]
    *_, deliver = stack.start("beat", "worker", "deliver")
    job = stack.client.add("in 100ms", command="echo hello", deliver=receiver.target)
    until(lambda: receiver.requests)
    deliver.kill()
    stack.start("deliver")
    until(lambda: entry_states(stack) == ["delivered"])
    assert receiver.ids == [stack.client.deliveries()[0].id] * 2
    assert len(stack.finished(job)) == 1


def test_killing_the_beat_leaves_no_occurrence_unaccounted_for(stack):
    beat, _ = stack.start("beat", "worker")
    job = stack.client.add("every 1s", command="true", catch_up="all", overlap="allow", repeat=6)
    stack.finished(job)
    beat.kill()
    until(lambda: (stack.client.status().now - stack.client.job(job.id).next_run_at).total_seconds() > 2)
    stack.start("beat")
    runs = stack.finished(job, 6)
    assert [instant(run.scheduled_for) - instant(job.next_run_at) for run in runs] == list(
        range(0, 6000, 1000)
    )
    assert {run.state for run in runs} == {"ok"}


def test_two_beats_fire_each_occurrence_once(stack):
    stack.start("beat", "beat", "worker", "worker")
    note = 'echo "$MATINS_JOB_ID $MATINS_SCHEDULED_FOR" >> fired'
    options = {"command": note, "workdir": stack.folder, "repeat": 4, "overlap": "allow", "catch_up": "all"}
    for job in stack.client.add_many([{"schedule": "* * * * * *s", **options}] * 25):
        stack.finished(job, 4)
    fired = lines(stack.folder / "fired")
    assert len(fired) == len(set(fired)) == len(stack.client.runs()) == 100


@pytest.mark.parametrize("ends", ["during", "after"])
def test_a_script_outlives_an_outage_longer_than_its_lease_and_runs_once(stack, own_redis, receiver, ends):
    stack.configure(redis_url=own_redis.url)
    stack.start("beat", "worker", "deliver")
    job = stack.client.add("in 100ms", command=GATED, workdir=stack.folder, deliver=receiver.target)
    [script] = until(lambda: lines(stack.folder / "started"))
    own_redis.kill()
    time.sleep(5)  # the outage itself: over two leases
    assert alive(script)
    if ends == "during":
        (stack.folder / "go").touch()
        until(lambda: not alive(script))
    own_redis.start()
    # Three more seconds of fires show that every role is back, and give the beat time to do the wrong thing.
    stack.finished(stack.client.add("every 1s", command="true"), 3)

    (stack.folder / "go").touch()
    until(lambda: entry_states(stack) == ["delivered"])
    [run] = stack.finished(job)
    assert (run.state, run.attempt, len(lines(stack.folder / "started")), len(receiver.ids)) == (
        "ok",
        1,
        1,
        1,
    )


def test_a_laptop_that_sleeps_past_the_lease_carries_on(stack):
    roles = stack.start("beat", "worker")
    job = stack.client.add("in 100ms", command=GATED, workdir=stack.folder)
    ticker = stack.client.add("every 1s", command="true", overlap="allow")
    until(lambda: lines(stack.folder / "started"))
    for role in roles:
        role.send_signal(signal.SIGSTOP)
    until(lambda: (stack.client.status().now - stack.client.job(ticker.id).next_run_at).total_seconds() > 4)
    for role in roles:
        role.send_signal(signal.SIGCONT)
    runs = stack.finished(ticker, 5)
    (stack.folder / "go").touch()

    assert [(run.state, run.attempt) for run in stack.finished(job)] == [("ok", 1)]
    accounted = [instant(run.scheduled_for) + 1000 * each for run in runs for each in range(run.count)]
    assert accounted == list(range(instant(ticker.next_run_at), accounted[-1] + 1, 1000))
    assert "missed" in {run.state for run in runs}


def test_a_wiped_queue_loses_no_run(stack, own_redis):
    stack.configure(redis_url=own_redis.url)
    job = stack.client.add("@yearly", command="true")
    stack.client.run(job.id)
    assert own_redis.client.delete("matins:runs") == 1
    stack.start("beat", "worker")
    assert stack.finished(job)[0].state == "ok"


def test_up_restarts_a_role_or_a_store_that_dies(stack):
    stack.up()
    before = stack.roles()
    assert [role for role, pid in before.items() if role not in " ".join(psutil.Process(pid).cmdline())] == []
    for pid in before.values():
        os.kill(pid, signal.SIGKILL)
    until(lambda: len(stack.roles()) == 3 and not stack.pids() & set(before.values()))
    job = stack.client.add("every 1s", command="echo ran >> ran", workdir=stack.folder)
    stack.finished(job)

    os.kill(stack.store_pid(), signal.SIGKILL)
    ran = len(lines(stack.folder / "ran"))
    until(lambda: len(lines(stack.folder / "ran")) > ran + 1)  # not through the client, which would start it


def test_ctrl_c_lets_a_run_finish_and_its_result_arrive(stack, receiver):
    up = stack.up()
    roles = stack.roles()
    stack.client.add("in 100ms", command=GATED, workdir=stack.folder, deliver=receiver.target)
    until(lambda: lines(stack.folder / "started"))
    os.killpg(up.pid, signal.SIGINT)
    until(lambda: "letting runs finish" in up.log.read_text())
    (stack.folder / "go").touch()
    assert up.wait(30) == 0
    assert entry_states(stack) == ["delivered"]
    assert not any(map(alive, roles.values()))


def test_the_roles_do_not_outlive_a_killed_up(stack):
    up = stack.up()
    roles = stack.roles()
    assert "already running" in stack.cli("up", code=1).stderr
    up.kill()
    until(lambda: not any(map(alive, roles.values())))


def test_roles_stop_with_an_up_that_was_started_with_no_standard_input(stack):
    up = stack.spawn("sh", "-c", 'exec "$0" up --no-web <&-', stack.program)
    until(lambda: up.log.read_text().count("ready") == 3)
    up.kill()
    until(lambda: not stack.roles())
