"""Bare Celery, with RedBeat or with its own beat. A plan is `COUNT FIRST SPACING`: daily jobs, due that far apart."""

import json
import os
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
from celery import Celery, signals
from celery.schedules import schedule

from benchmarks import jobs

URL, TALLY = os.environ["PEER_REDIS"], os.environ["PEER_TALLY"]
DAY = timedelta(days=1)

app = Celery(broker=URL)
app.conf.update(
    task_ignore_result=True,
    result_backend_thread_safe=True,
    redbeat_redis_url=URL,
    redbeat_lock_key=None,
    beat_max_loop_interval=1,
)
http = httpx2.Client(limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None))


@signals.beat_init.connect
def ready(*_, **__):
    Path(os.environ["PEER_READY"]).touch()


@app.task(name="tally")
def tally():
    jobs.tally(TALLY)


@app.task(name="post")
def post(url):
    http.post(url, json={"content": "done"}).raise_for_status()


def due_times(count, first, spacing):
    return [datetime.fromtimestamp(float(first) + n * float(spacing), UTC) for n in range(int(count))]


def _entries(*plan):
    return {
        f"job {plan[1]} {n}": {"task": "tally", "schedule": schedule(DAY), "last_run_at": due - DAY}
        for n, due in enumerate(due_times(*plan))
    }


if plan := os.environ.get("PEER_PLAN"):  # for Celery's own beat, which has its schedule in its settings
    app.conf.beat_schedule = _entries(*json.loads(plan))


def store(*plan):
    from redbeat import RedBeatSchedulerEntry
    from redbeat.decoder import to_timestamp

    class Entry(RedBeatSchedulerEntry):
        # As if saved just after its last run. Saved later, RedBeat ranks it as due, and loads it at every tick.
        score = property(lambda entry: to_timestamp(entry.last_run_at + DAY))

    for name, entry in _entries(*plan).items():
        Entry(name, app=app, **entry).save()


def drip(count, pause):
    """Stores jobs that are due at once, and prints when."""
    for _ in range(int(count)):
        time.sleep(float(pause))
        store(1, now := time.time(), 0)
        print(now, flush=True)


def queue(count, name, *arguments):
    with app.producer_or_acquire() as producer:
        for _ in range(int(count)):
            app.send_task(name, arguments, producer=producer)


def delay(count):
    tally.delay()
    start = time.perf_counter()
    for _ in range(int(count)):
        tally.delay()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    {"store": store, "drip": drip, "queue": queue, "delay": delay}[sys.argv[1]](*sys.argv[2:])
