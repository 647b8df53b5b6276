"""How soon work moves again after a fault, with default settings; and what piles up when it does not."""

import signal
import time
from contextlib import contextmanager

from benchmarks.core import HERE, spread
from matins.core.model.ids import new_token
from tests.support.http_server import Receiver
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

QUICK = {"call": "jobs:clock", "inline": True, "workdir": HERE}


@contextmanager
def own_redis(stack):
    server = RedisServer(stack.folder / "redis", "--appendfsync", "always")
    stack.configure(redis_url=server.url)
    try:
        yield server
    finally:
        server.kill()


def dead_beat(stack):
    """Ten times, the older of two beats is killed or suspended, at another phase of the second each time."""
    *beats, _ = stack.start("beat", "beat", "worker")
    jobs = [stack.client.add("every 1s", overlap="allow", **QUICK) for _ in range(5)]
    for number in range(10):
        time.sleep(1 + number / 10)
        beats.pop(0).send_signal(signal.SIGKILL if number % 2 else signal.SIGSTOP)
        time.sleep(2)
        beats += stack.start("beat")
    runs = [run for job in jobs for run in stack.client.runs(job) if run.state != "queued"]
    late = [(run.started_at - run.scheduled_for).total_seconds() * 1000 for run in runs]
    yield f"from an occurrence to its start: {spread(late, 'ms')}"


def dead_worker(stack):
    """From `kill -9` of the worker that has just claimed a run, to that run's second attempt on another."""
    _, *workers = stack.start("beat", "worker", "worker")
    job, delays = stack.client.add("@yearly", command="sleep 60"), []
    for _ in range(5):
        id = stack.client.run(job).id
        pid = int(until(lambda id=id: stack.client.get_run(id).worker).partition("@")[0])
        [holder] = [each for each in workers if each.pid == pid]
        holder.kill()
        killed = time.time()
        workers += stack.start("worker")
        until(lambda id=id: stack.client.get_run(id).attempt == 2, 60)
        delays.append(stack.client.get_run(id).started_at.timestamp() - killed)
        stack.client.wait(stack.client.cancel(id))
    yield f"with a lease of 15 s: {spread(delays, 's')}"


def redis_back(stack):
    """From Redis answering again, after 1 to 40 s away, until a job added then has fired, run and been delivered."""
    with own_redis(stack) as server, Receiver() as receiver:
        stack.up()
        delays = []
        for count, away in enumerate((1, 2, 5, 10, 40), 1):
            server.kill()
            time.sleep(away)
            server.start()
            back = time.monotonic()
            stack.client.add("in 50ms", deliver=receiver.target, **QUICK)
            until(lambda count=count: len(receiver.requests) == count, 60)
            delays.append(time.monotonic() - back)
        yield spread(delays, "s")


def no_worker(stack):
    """100,000 runs wait for two minutes, with two beats and no worker."""
    with own_redis(stack) as server:
        stack.start("beat", "beat")
        for job in stack.client.add_many([{"schedule": "@yearly", "overlap": "allow", **QUICK}] * 200):
            wanted = {new_token(): None for _ in range(500)}
            stack.client._store.runs.request(
                job.id, stack.client.lookup.stored(job.id).definition, wanted, "manual"
            )
        before = server.client.llen("matins:runs")
        time.sleep(120)
        yield f"{before:,} messages once all were queued, and {server.client.llen('matins:runs'):,} at the end"
