"""A large store of format 1, migrated in place: how long it takes, and how long one script keeps Redis to itself."""

import time

from benchmarks.race import Race
from tests.released import format_1

JOBS, RUNS_EACH = 100_000, 3


def _copy(redis, kind, index, count):
    """Copies of the records that the release wrote, in turn."""
    ids = [each.decode() for each in redis.zrange(f"matins:{index}", 0, -1)]
    records = [(redis.hgetall(f"matins:{kind}:{id}"), redis.hget("matins:definitions", id)) for id in ids]
    pipeline = redis.pipeline(transaction=False)
    for number in range(count):
        (fields, definition), id = records[number % len(ids)], f"{number:012x}"
        pipeline.hset(f"matins:{kind}:{id}", mapping=fields).zadd(f"matins:{index}", {id: 10_000 + number})
        if definition:
            pipeline.hset("matins:definitions", id, definition)
        if number % 2000 == 0:
            pipeline.execute()
    pipeline.execute()


def _migrate(trial):
    redis = trial.redis
    format_1.load_store(redis)
    _copy(redis, "job", "jobs", JOBS)
    _copy(redis, "run", "history", JOBS * RUNS_EACH)
    _copy(redis, "entry", "open", JOBS // 10)
    redis.config_set("slowlog-log-slower-than", 1000, "slowlog-max-len", 100_000)
    redis.slowlog_reset()
    start = time.monotonic()
    trial.cli("list", "--limit", "1")
    seconds = time.monotonic() - start
    assert redis.get("matins:format") == b"2"
    return {
        "s": seconds,
        "ms in its longest script": max(each["duration"] for each in redis.slowlog_get(100_000)) / 1000,
    }


migration = Race.of_our_own({f"{JOBS:,} jobs": _migrate})
