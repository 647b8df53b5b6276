"""Format 1 to 2, on the store that the release wrote. tests/released shows that the result works."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from matins import StoreUnavailableError
from matins.core.errors import EarlierReleaseError
from matins.core.model.status import Role
from matins.store import Store, migrations
from matins.store.connection import connect
from matins.store.keys import FORMAT
from tests.released import dump, format_1
from tests.support.waiting import until

# Dies, as by kill -9, once it has made so many calls to the store.
DYING = """
import os, sys
from matins.store import Store
from matins.store.connection import connect

store, calls = Store(connect(sys.argv[1]), sys.argv[1], "matins"), iter(range(int(sys.argv[2]), 0, -1))
call = store.migration._call

def dying(*arguments, **named):
    answer = call(*arguments, **named)
    return answer if next(calls) > 1 else os.kill(os.getpid(), 9)

store.migration._call = dying
store.now()
"""


@pytest.fixture
def old(own_redis):
    """A server with the release's store, and a function that opens it afresh."""
    start_over(own_redis.client)
    return own_redis.client, lambda: Store(connect(own_redis.url), own_redis.url, "matins")


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(migrations, "STEPS", [replace(step, size=2) for step in migrations.STEPS])


@pytest.fixture
def migrated(old):
    """What one undisturbed migration gives. The server is then as it was before."""
    redis, opened = old
    opened().now()
    keys = dump.read_keys(redis)
    start_over(redis)
    return keys


def start_over(redis):
    redis.flushall()
    format_1.load_store(redis)
    for key in redis.scan_iter():
        redis.persist(key)  # or two dumps could differ by what has expired


def test_the_first_call_migrates_and_writes_the_defaults_out(old):
    redis, opened = old
    before = {id: json.loads(each) for id, each in redis.hgetall("matins:definitions").items()}
    assert any("timeout" not in each for each in before.values())
    opened().now()
    assert redis.mget("matins:format", "matins:oldest-reader", "matins:migration") == [b"2", b"2", None]
    for id, job in before.items():
        defaults = {
            "timeout": "1h",
            "overlap": "skip",
            "catch_up": "once",
            "pool": "default",
            "deliver": ["local"],
        }
        assert json.loads(redis.hget("matins:definitions", id)).items() >= (defaults | job).items()


def test_a_migration_that_stops_after_any_batch_is_finished_by_the_next_process(old, migrated, small_batches):
    redis, opened = old
    positions = set()
    for batches in range(1, 1000):
        first = opened()
        if not all(first.migration.advance() for _ in range(batches)):
            break
        positions.add(redis.hget("matins:migration", "step"))
        opened().now()
        assert dump.read_keys(redis) == migrated, f"stopped after {batches}"
        start_over(redis)
    assert positions == {None, *(b"%d" % number for number in range(len(migrations.STEPS) + 1))}


def test_a_process_killed_at_each_call_leaves_a_store_that_the_next_goes_on_with(old, migrated, own_redis):
    redis, _ = old
    steps = []
    while redis.get("matins:format") != b"2":
        # Its position, and one batch
        calls = 3 if redis.hget("matins:migration", "step") in (None, b"0") else 2
        done = subprocess.run(
            [sys.executable, "-c", DYING, own_redis.url, str(calls)], capture_output=True, text=True
        )
        assert done.returncode == -9, done.stderr
        steps.append(redis.hget("matins:migration", "step"))
        own_redis.kill()
        own_redis.start()
    assert (len(set(steps)), dump.read_keys(redis)) == (len(migrations.STEPS) + 2, migrated)


def test_a_batch_that_is_repeated_after_a_lost_reply_does_nothing(old, migrated, small_batches):
    redis, opened = old
    store = opened()
    call = store.migration._call
    store.migration._call = lambda *arguments, **named: [call(*arguments, **named) for _ in "12"][-1]
    store.now()
    assert dump.read_keys(redis) == migrated


def test_many_that_migrate_at_once_agree(old, migrated, small_batches):
    redis, opened = old
    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(Store.now, [opened() for _ in range(8)]))
    assert dump.read_keys(redis) == migrated


def test_two_commands_that_meet_a_large_old_store_at_once_both_see_all_of_it(old, stack, own_redis):
    redis, _ = old
    id = redis.zrange("matins:jobs", 0, 0)[0].decode()
    definition, fields = redis.hget("matins:definitions", id), redis.hgetall(f"matins:job:{id}")
    pipeline = redis.pipeline()
    for number in range(5000):
        pipeline.hset("matins:definitions", f"copy{number}", definition).hset(
            f"matins:job:copy{number}", mapping=fields
        )
        pipeline.zadd("matins:jobs", {f"copy{number}": 10_000 + number})
    pipeline.execute()
    stack.configure(redis_url=own_redis.url)
    commands = [stack.spawn(stack.program, "show", f"copy{number}", "--json") for number in (0, 4999)]
    assert [each.wait(60) for each in commands] == [0, 0]
    assert all(b'"overlap"' in each for each in redis.hvals("matins:definitions"))


@pytest.mark.parametrize("in_the_way", ["role", "leases", "lane-leases"])
def test_it_waits_for_the_roles_of_the_earlier_release_and_for_their_last_work(old, in_the_way):
    redis, opened = old
    now = redis.time()[0] * 1000
    if in_the_way == "role":
        role = Role(kind="worker", host="old", pid=7, started_at=datetime.now(UTC)).model_dump_json(
            exclude={"format"}
        )
        redis.hset("matins:role-details", "worker 7@old", role)
    key, member = ("matins:roles", "worker 7@old") if in_the_way == "role" else (f"matins:{in_the_way}", "x")
    redis.zadd(key, {member: now + 600_000})
    before = dump.read_keys(redis)
    with pytest.raises(EarlierReleaseError, match="worker 7@old" if in_the_way == "role" else "under way"):
        opened().now()
    assert dump.read_keys(redis) == before
    redis.zadd(key, {member: now - 1})
    assert opened().now()


def test_a_command_says_whom_it_waits_for_and_then_goes_on(old, stack, own_redis):
    redis, _ = old
    redis.hset("matins:role-details", "beat 7@old", "{}")
    redis.zadd("matins:roles", {"beat 7@old": redis.time()[0] * 1000 + 600_000})
    stack.configure(redis_url=own_redis.url)
    command = stack.spawn(stack.program, "list")
    until(lambda: "beat 7@old" in command.log.read_text())
    assert (command.poll(), redis.get("matins:format")) == (None, b"1")
    redis.zrem("matins:roles", "beat 7@old")
    assert (command.wait(60), redis.get("matins:format")) == (0, b"2")


def test_an_empty_store_is_not_taken_from_the_roles_of_an_earlier_release(real_world):
    real_world.redis.hset(real_world.key("role-details"), "beat 7@old", "{}")
    real_world.redis.zadd(real_world.key("roles"), {"beat 7@old": real_world.now + 1000})
    with pytest.raises(EarlierReleaseError, match="beat 7@old"):
        real_world.add()
    real_world.advance("1s")
    assert real_world.add()


def test_a_record_that_cannot_be_read_is_left_as_it_is(old):
    redis, opened = old
    broken, mistyped = redis.zrange("matins:jobs", 0, 1)
    redis.hset("matins:definitions", broken, b"\xff{")
    redis.set(b"matins:job:" + mistyped, "text")
    store = opened()
    store.now()
    assert (redis.hget("matins:definitions", broken), redis.get(b"matins:job:" + mistyped)) == (
        b"\xff{",
        b"text",
    )
    assert len(list(store.jobs.all())) == redis.zcard("matins:jobs") - 2


def test_a_full_store_is_migrated_so_that_it_can_be_emptied(old, migrated):
    redis, opened = old
    redis.config_set("maxmemory", 1)
    opened().now()
    assert dump.read_keys(redis) == migrated


def test_a_backup_taken_half_way_is_of_the_migrated_store(old, migrated, small_batches, tmp_path):
    redis, opened = old
    opened().migration.advance()
    opened().backups.save(tmp_path / "b")
    assert dump.read_keys(redis) == migrated


def test_the_migration_of_a_later_release_is_waited_for(old):
    redis, opened = old
    redis.set("matins:format", "migrating")
    redis.hset("matins:migration", mapping={"step": 99, "offset": 0, "to": FORMAT + 1})
    with pytest.raises(StoreUnavailableError, match="later Matins is migrating"):
        opened().now()
