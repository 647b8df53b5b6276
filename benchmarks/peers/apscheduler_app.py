"""APScheduler on its Redis job store, told to drop nothing: `ACTION COUNT FIRST SPACING`."""

import sys
from urllib.parse import urlsplit

from apscheduler.events import EVENT_SCHEDULER_STARTED
from apscheduler.jobstores.redis import RedisJobStore
from apscheduler.schedulers.blocking import BlockingScheduler

from benchmarks.peers.celery_app import TALLY, URL, app, due_times, ready


def enqueue():
    app.send_task("tally")


if __name__ == "__main__":
    scheduler = BlockingScheduler(
        jobstores={"default": RedisJobStore(host="127.0.0.1", port=urlsplit(URL).port)},
        job_defaults={"misfire_grace_time": None},
    )
    function, arguments = ("benchmarks.jobs:tally", [TALLY]) if sys.argv[1] == "run" else (enqueue, [])
    for due in due_times(*sys.argv[2:]):
        scheduler.add_job(function, "interval", arguments, days=1, start_date=due)
    scheduler.add_listener(ready, EVENT_SCHEDULER_STARTED)
    scheduler.start()
