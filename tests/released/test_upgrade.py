"""From release 7da1846 to today's code, with the release itself installed and running."""

import gzip
import json
import os
import signal
import socket
from contextlib import closing
from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from tests.released import dump, format_1
from tests.support.stack import Stack
from tests.support.waiting import lines, until

pytestmark = pytest.mark.timeout(300)  # the first one installs the release

ROLES = ("beat", "worker", "deliver")


@pytest.fixture
def new(stack, redis_server):
    # A long lease, so that a role which is suspended still counts as alive.
    stack.configure(redis_url=redis_server.url, worker__lease="2m", worker__grace="2m", store__keep_runs=1000)
    return stack


@pytest.fixture
def old(new, release, tmp_path):
    """The release, with the same settings. Its `client` would be today's, so only its commands are used."""
    (tmp_path / "old").mkdir()
    with closing(Stack(tmp_path / "old")) as stack:
        stack.env, stack.program = dict(new.env), release
        yield stack


def lasting_keys(redis):
    return {name: value for name, value in dump.read_keys(redis).items() if redis.pttl(name) == -1}


def suspend(processes, redis):
    """Returns once the store has also run all that they had sent."""
    for process in processes:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
    redis.ping()


def test_a_live_upgrade_loses_and_doubles_nothing(old, new, redis_server, receiver, tmp_path):
    ticks, began, go = (tmp_path / name for name in ("ticks", "began", "go"))
    tick = old.json(
        *("add", "every 1s", "--overlap", "allow", "--catch-up", "all", "--deliver", receiver.target),
        *("--command", f'echo "$MATINS_SCHEDULED_FOR" | tee -a {ticks}'),
    )
    slow = old.json(
        *("add", "in 1s", "--deliver", receiver.target),
        *("--command", f"echo once >> {began}; until test -e {go}; do sleep 0.05; done; echo finished late"),
    )
    old_roles = old_beat, old_worker, old_deliver = [old.spawn(old.program, role) for role in ROLES]
    until(lambda: lines(began) and receiver.requests and len(old.json("status")["roles"]) == 3, 90)

    # With the old roles suspended, any change to the store would be a new one's.
    suspend(old_roles, redis_server.client)
    before = lasting_keys(redis_server.client)
    new_roles = [new.spawn(new.program, role) for role in ROLES]
    awaited = [f"{process.pid}@{socket.gethostname()}" for process in old_roles]
    until(lambda: all(name in process.log.read_text() for process in new_roles for name in awaited), 60)
    assert lasting_keys(redis_server.client) == before
    for process in old_roles:
        process.send_signal(signal.SIGCONT)
    sent = len(receiver.requests)
    until(lambda: len(receiver.requests) > sent)

    # The worker is the last to go, and its run is still under way.
    for process in old_roles:
        process.terminate()
    assert (old_beat.wait(60), old_deliver.wait(60)) == (0, 0)
    assert [run["state"] for run in old.json("runs", slow["id"])] == ["running"]
    go.touch()
    assert old_worker.wait(60) == 0

    until(lambda: {process.pid for process in new_roles} == new.pids(), 60)
    upgraded_at = new.client.status().now
    until(lambda: max(map(datetime.fromisoformat, lines(ticks))) > upgraded_at)
    new.client.pause(tick["id"])
    until(lambda: all(run.finished for run in new.client.runs()), 60)
    until(lambda: not new.client.status().counts.undelivered, 60)

    [late] = new.client.runs(slow["id"])
    assert (late.state, late.attempt, late.worker, lines(began)) == ("ok", 1, awaited[1], ["once"])
    runs = new.client.runs(tick["id"])
    assert {(run.state, run.attempt) for run in runs} == {("ok", 1)}
    assert {run.worker for run in runs} == {awaited[1], f"{new_roles[1].pid}@{socket.gethostname()}"}
    times = sorted(run.scheduled_for for run in runs)
    assert times[0] == datetime.fromisoformat(tick["next_run_at"])
    assert {later - earlier for earlier, later in pairwise(times)} == {timedelta(seconds=1)}
    assert sorted(map(datetime.fromisoformat, lines(ticks))) == times
    heard = [request.json["data"]["metadata"]["cron"]["run_id"] for request in receiver.requests]
    assert sorted(heard) == sorted(run.id for run in (late, *runs))

    for command in (["list"], ["add", "@daily", "--command", "true"]):
        assert "upgrade" in old.cli(*command, code=1).stderr.lower()
    assert len(new.client.jobs()) == 2


def test_a_backup_taken_before_the_migration_is_a_way_back(old, new, redis_server, tmp_path):
    format_1.load_store(redis_server.client)
    backup = tmp_path / "before.backup"
    new.cli("backup", backup)
    assert redis_server.client.get("matins:format") == b"1"
    with gzip.open(backup) as file:
        assert json.loads(file.readline())["format"] == 1

    old.configure(namespace="way-back")
    old.cli("restore", backup)
    for listing in format_1.LISTINGS:
        assert old.json(*listing.split()) == format_1.printed()[listing]
