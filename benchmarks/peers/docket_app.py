"""Docket, on its Redis streams: `add COUNT`, `store COUNT FIRST SPACING`, or `work`."""

import asyncio
import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from docket import Docket, Worker

from benchmarks import jobs


async def tally():
    jobs.tally(os.environ["PEER_TALLY"])


async def add(docket, count):
    """Prints how many seconds that took."""
    start = time.perf_counter()
    for _ in range(int(count)):
        await docket.add(tally)()
    print(time.perf_counter() - start)


async def store(docket, count, first, spacing):
    for number in range(int(count)):
        await docket.add(tally, when=datetime.fromtimestamp(float(first) + number * float(spacing), UTC))()
    Path(os.environ["PEER_READY"]).touch()


async def work(docket):
    async with Worker(docket, concurrency=64) as worker:
        await worker.run_forever()


async def main(action, *arguments):
    async with Docket(url=os.environ["PEER_REDIS"]) as docket:
        docket.register(tally)
        await {"add": add, "store": store, "work": work}[action](docket, *arguments)


asyncio.run(main(*sys.argv[1:]))
