"""How long one store script keeps Redis to itself, on the most that it can be given.

Every case runs on the real scripts, under a clock that it moves. Redis's own SLOWLOG does the timing.
"""

import base64
import logging
import os

from benchmarks.race import Race
from matins.beat.republishing import Republishing
from matins.core.logs import configure_logs
from matins.core.model.run import MAX_OUTPUT
from matins.store.pages import PageRequest
from tests.support.world import World

HOOKS = [f"webhook:http://127.0.0.1:9/{n}" for n in range(20)]


def _noise(size):
    """Text that compresses as badly as text can."""
    return base64.b85encode(os.urandom(size))[:size].decode()


def _add(world, count, **options):
    job = {"schedule": "every 1m"} | ({} if "prompt" in options else {"command": "true"}) | options
    return world.client.add_many(job | {"name": f"job {n}"} for n in range(count))


def _finish_all(world, **details):
    while claimed := world.claim():
        world.finish(claimed, **details)


def burst(world):
    _add(world, 5000)
    world.tick("1m")
    world.broker.queues["runs"].clear()
    republishing = Republishing(world.store.queues, world.store.broker)
    for _ in range(40):
        world.advance("1s")
        republishing.run_once()
    leases = [world.claim().lease for _ in range(5000)]
    world.store.leases.renew("run", leases, 1000)
    world.tick("20s")
    world.rescue()


def largest_jobs(world):
    for job in _add(world, 400, prompt=_noise(100_000))[:2]:
        world.client.pause(job)
    world.tick("1m")
    world.client.jobs()


def catching_up(world):
    _add(world, 200, catch_up="all")
    world.outage("3h")


def largest_output(world):
    [job] = _add(world, 1, deliver=HOOKS)
    world.client.add_many([{"schedule": "manual", "command": "true", "after": job.id}] * 100)
    world.result(job, _noise(MAX_OUTPUT))
    world.attempts("sent")


def outage_of_a_receiver(world):
    """1,000 results in one lane and 1,000 in lanes of their own climb their ladders, die, and are replayed."""
    [busy] = _add(world, 1, deliver=HOOKS[0], schedule="manual")
    for job in [busy] * 1000 + _add(world, 1000, deliver=HOOKS[1], schedule="manual"):
        world.result(job)
    for _ in range(2):
        for pause in ("0s", "2m", "5m", "15m", "30m"):
            world.tick(pause)
            world.attempts("transient")
        world.tick("1h")
        world.attempts("transient")
        world.client.redeliver_dead()
    world.attempts("permanent")
    world.client.discard_dead()


def history(world):
    """Full histories, each run with 20 entries, are listed, removed and pruned."""
    jobs = _add(world, 3, deliver=HOOKS, schedule="manual")
    for job in jobs * 100:
        world.result(job)
    world.attempts("sent")
    world.client.remove(jobs[0])
    quiet = _add(world, 50)
    for _ in range(100):
        world.tick("1m")
        _finish_all(world)
    world.store.pages.run_summaries([job.id for job in quiet], 100)
    world.client.pages.runs(PageRequest(500), state="lost")
    world.advance("31d")
    skip = 0
    while skip >= 0:
        skip = world.store.runs.prune(skip)


def _longest(case, trial):
    world = World(trial.redis, trial.folder)
    world.configure(agent={"model": "openai:any", "api_key": "none"}, log={"level": "error"})
    configure_logs(world.settings, "benchmark")
    logging.getLogger("matins").disabled = True  # thousands of entries die here on purpose
    trial.redis.config_set("slowlog-log-slower-than", 1000, "slowlog-max-len", 100_000)
    case(world)
    names = {script.script.sha: name for name, script in world.store._scripts._loaded.items()}
    slowest = max(trial.redis.slowlog_get(100_000), key=lambda each: each["duration"])
    command, sha, *_ = [*slowest["command"].decode(errors="replace").split(), ""]
    trial.remark = names.get(sha, command)
    return {"ms": slowest["duration"] / 1000}


CASES = [burst, largest_jobs, catching_up, largest_output, outage_of_a_receiver, history]
scripts = Race.of_our_own({case.__name__: lambda trial, case=case: _longest(case, trial) for case in CASES})
