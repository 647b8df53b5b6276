"""APScheduler on its Redis job store, told to drop nothing: `COUNT FIRST EVERY ACTION`."""

import sys
from datetime import UTC, datetime
from urllib.parse import urlsplit

from apscheduler.jobstores.redis import RedisJobStore
from apscheduler.schedulers.blocking import BlockingScheduler

from benchmarks.peers.celery_app import TALLY, URL, app


def enqueue():
    app.send_task("tally")


if __name__ == "__main__":
    count, first, every = map(float, sys.argv[1:4])
    scheduler = BlockingScheduler(
        jobstores={"default": RedisJobStore(host="127.0.0.1", port=urlsplit(URL).port)},
        job_defaults={"misfire_grace_time": None},
    )
    function, arguments = ("benchmarks.jobs:tally", [TALLY]) if sys.argv[4] == "run" else (enqueue, [])
    for _ in range(int(count)):
        scheduler.add_job(
            function, "interval", arguments, seconds=every, start_date=datetime.fromtimestamp(first, UTC)
        )
    scheduler.start()
