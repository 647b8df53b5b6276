"""One trial: a fresh Redis, a fresh home, and proof of what really ran."""

import contextlib
import gc
import io
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import psutil

from matins.core.model.ids import new_token
from tests.support.redis_server import RedisServer, free_port
from tests.support.stack import BIN, Stack
from tests.support.waiting import lines, until

ROOT = Path(__file__).parents[1]
CELERY = "benchmarks.peers.celery_app"
_PEERS = {
    "celery": ["celery[redis]==5.7.0", "hiredis", "celery-redbeat==2.4.2", "apscheduler==3.11.3", "httpx2"],
    "dbos": ["dbos==3.9.*"],
    "docket": ["pydocket==0.26.*", "hiredis"],
    "hermes": ["hermes-agent==0.19.0"],
}
_TALLY_LINE = 18  # bytes


@cache
def python_of(peer):
    """Installs the peer in an environment of its own."""
    python = ROOT / ".cache" / f"peer-{peer}" / "bin" / "python"
    subprocess.run(
        [BIN / "uv", "venv", "-q", "--allow-existing", "-p", sys.executable, python.parents[1]], check=True
    )
    subprocess.run(
        [BIN / "uv", "pip", "install", "-q", "--compile-bytecode", "-p", python, *_PEERS[peer]], check=True
    )
    return python


class Trial(Stack):
    remark = None  # goes after its figures

    def __init__(self, fsync="everysec"):
        self._temporary = tempfile.TemporaryDirectory()
        folder = Path(self._temporary.name)
        self.server = RedisServer(folder / "redis", "--appendfsync", fsync)
        self.redis, self.tally = self.server.client, folder / "tally"
        super().__init__(folder, redis_url=self.server.url, log__level="warning")
        self.env |= {
            "PEER_REDIS": self.server.url,
            "PEER_TALLY": str(self.tally),
            "PEER_READY": str(folder / "ready"),
            "PYTHONPATH": str(ROOT),
            "C_FORCE_ROOT": "1",
            "no_proxy": "127.0.0.1",
        }
        self.inline = {"call": "benchmarks.jobs:tally", "inline": True, "args": {"path": str(self.tally)}}

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        with contextlib.redirect_stdout(sys.stdout if kind else io.StringIO()):
            self.close()
        self.server.kill()
        self._temporary.cleanup()

    def peer(self, module, *arguments, wait=False, environment="celery"):
        process = self.spawn(python_of(environment), "-m", module, *arguments)
        assert not wait or process.wait() == 0, process.log.read_text()
        return process

    def celery(self, *arguments):
        return self.peer("celery", "-A", CELERY, *arguments)

    def docket(self, *arguments, wait=False):
        return self.peer("benchmarks.peers.docket_app", *arguments, wait=wait, environment="docket")

    def celery_worker(self, *arguments):
        quiet = ("--without-gossip", "--without-mingle", "--without-heartbeat")
        return self.celery("worker", "-n", f"w{os.urandom(4).hex()}", *quiet, *arguments)

    def sink(self):
        """The URL of a receiver that costs as little as it can, and tallies each request."""
        self.spawn(sys.executable, ROOT / "benchmarks" / "sink.py", port := free_port(), self.tally)
        return f"http://127.0.0.1:{port}/hook"

    def burst(self, count, varied=False, **action):
        """Adds jobs that are all due in one instant, and returns it."""
        instant = soon(4 + count / 1300)
        self.add_named(
            {"schedule": cron_at(instant, n if varied else None), **(action or self.inline)}
            for n in range(count)
        )
        assert time.time() < instant - 1, "setting up took longer than its allowance"
        return instant

    def idle_jobs(self, count, first=0):
        month = (datetime.now(UTC).month + 5) % 12 + 1
        for start in range(first, count, 20_000):
            numbers = range(start, min(start + 20_000, count))
            jobs = ({"schedule": f"{n % 60} 3 1 {month} *", "call": "benchmarks.jobs:clock"} for n in numbers)
            self.add_named(jobs, "idle", start)

    def add_named(self, jobs, word="job", first=0):
        """Each has a name of its own, as a peer's entry must, so that no two share a cached record."""
        gc.disable()  # all that is made here stays in use
        try:
            return self.client.add_many(job | {"name": f"{word} {n}"} for n, job in enumerate(jobs, first))
        finally:
            gc.enable()

    def backlog(self, count, jobs=100, **options):
        """Queues this many runs, of jobs that let them overlap."""
        self.configure(store__keep_runs=count // jobs)
        for job in self.add_named(
            [{"schedule": "manual", "overlap": "allow", **(options or self.inline)}] * jobs
        ):
            runs = {new_token(): None for _ in range(count // jobs)}
            definition = self.client.lookup.stored(job.id).definition
            self.client._store.runs.request(job.id, definition, runs, "manual")

    def waiting_deliveries(self, count):
        """Results that wait in 100 lanes, for the sink."""
        self.backlog(count, deliver=f"webhook:{self.sink()}", call="benchmarks.jobs:clock", inline=True)
        [worker] = self.start("worker")
        until(lambda: self.recorded("runs ok") == count, 300)
        worker.terminate()
        worker.wait()

    def recorded(self, counter):
        return self.client._store.fleet.totals().get(counter, 0)

    def ran(self, count, patience=300):
        """The times at which the job's function ran, once it has run exactly this often."""
        deadline = time.monotonic() + patience
        while not self.tally.exists() or self.tally.stat().st_size < count * _TALLY_LINE:
            assert time.monotonic() < deadline, f"only {len(lines(self.tally))} of {count} ran"
            time.sleep(0.2)  # the times are the function's own, so slow polling costs no accuracy
        times = sorted(map(float, lines(self.tally)))
        assert len(times) == count, f"{len(times)} ran, and not {count}"
        return times

    def ran_and_recorded(self, count, counter="runs ok"):
        """Each record needs a call of its own, so equal counts mean that none was lost or repeated."""
        self.ran(count)
        until(lambda: self.recorded(counter) == count)
        return self.ran(count)

    def queued_after(self, instant, queue, count):
        """Seconds from the instant until the queue holds this many messages."""
        time.sleep(max(instant - time.time(), 0))
        while (depth := self.redis.llen(queue)) < count:
            assert time.time() < instant + 300, f"only {depth} of {count} were queued"
            time.sleep(0.01)
        assert depth == count
        return time.time() - instant

    def stored_mb(self):
        return self.redis.info("memory")["used_memory"] / 1e6


def resident_mb(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def rate(times):
    return (len(times) - 1) / (times[-1] - times[0])


def soon(seconds):
    """A whole second, so that cron can name it."""
    return int(time.time() + seconds) + 1


def cron_at(instant, variant=None):
    """An expression that fires then. Each variant is another expression."""
    at = datetime.fromtimestamp(instant, UTC)
    minutes, hours, days = str(at.minute), str(at.hour), "*"
    if variant is not None:
        minutes += f",{(at.minute + 15 + variant % 30) % 60}"
        hours += f",{(at.hour + 2 + variant // 30 % 20) % 24}"
        days = f"{at.day},{1 + variant // 600 % 28}"
    return f"{minutes} {hours} {days} * * {at.second}s"
