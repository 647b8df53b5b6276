"""Bare Celery, with RedBeat or with its own beat."""

import json
import os
import sys
from datetime import UTC, datetime, timedelta

import httpx2
from celery import Celery
from celery.schedules import schedule

from benchmarks import jobs

URL, TALLY = os.environ["PEER_REDIS"], os.environ["PEER_TALLY"]
app = Celery(broker=URL)
app.conf.update(
    task_ignore_result=True,
    result_backend_thread_safe=True,
    redbeat_redis_url=URL,
    redbeat_lock_key=None,
    beat_max_loop_interval=1,
)
http = httpx2.Client(limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None))


@app.task(name="tally")
def tally():
    jobs.tally(TALLY)


@app.task(name="post")
def post(url):
    http.post(url, json={"content": "done"}).raise_for_status()


def _entry(first, every):
    every = timedelta(seconds=every)
    return {
        "task": "tally",
        "schedule": schedule(every),
        "last_run_at": datetime.fromtimestamp(first, UTC) - every,
    }


if plan := os.environ.get("PEER_PLAN"):  # for Celery's own beat, which has its schedule in its settings
    count, first, every = json.loads(plan)
    app.conf.beat_schedule = {f"job {n}": _entry(first, every) for n in range(count)}


def store(count, first, every):
    from redbeat import RedBeatSchedulerEntry

    for n in range(int(count)):
        RedBeatSchedulerEntry(f"job {first} {n}", app=app, **_entry(float(first), float(every))).save()


def queue(count, name, *arguments):
    with app.producer_or_acquire() as producer:
        for _ in range(int(count)):
            app.send_task(name, arguments, producer=producer)


if __name__ == "__main__":
    {"store": store, "queue": queue}[sys.argv[1]](*sys.argv[2:])
