"""One trial: a fresh Redis, a fresh home, and proof of what really ran."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from matins.model.ids import new_token
from tests.support.redis_server import RedisServer
from tests.support.stack import BIN, Stack
from tests.support.waiting import lines, until

ROOT = Path(__file__).parents[1]
_PEERS = {
    "celery": ["celery[redis]==5.7.0", "hiredis", "celery-redbeat", "apscheduler<4", "httpx2"],
    "hermes": ["hermes-agent==0.19.0"],
}


@cache
def python_of(peer):
    python = ROOT / ".cache" / f"peer-{peer}" / "bin" / "python"
    subprocess.run(
        [BIN / "uv", "venv", "-q", "--allow-existing", "-p", sys.executable, python.parents[1]], check=True
    )
    subprocess.run(
        [BIN / "uv", "pip", "install", "-q", "--compile-bytecode", "-p", python, *_PEERS[peer]], check=True
    )
    return python


class Trial(Stack):
    repeats = False  # whether its jobs go on running after those that are waited for

    def __init__(self):
        self._temporary = tempfile.TemporaryDirectory()
        folder = Path(self._temporary.name)
        self.server = RedisServer(folder / "redis", "--appendfsync", "everysec")
        self.redis, self.tally = self.server.client, folder / "tally"
        super().__init__(folder, redis_url=self.server.url, log__level="warning")
        self.env |= {
            "PEER_REDIS": self.server.url,
            "PEER_TALLY": str(self.tally),
            "PYTHONPATH": str(ROOT),
            "C_FORCE_ROOT": "1",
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
        return self.peer("celery", "-A", "benchmarks.peers.celery_app", *arguments)

    def celery_worker(self, *arguments):
        quiet = ("--without-gossip", "--without-mingle", "--without-heartbeat")
        return self.celery("worker", "-n", f"w{os.urandom(4).hex()}", *quiet, *arguments)

    def backlog(self, count, jobs=100, **options):
        """Queues this many runs, of jobs that let them overlap."""
        added = self.client.add_many(
            [{"schedule": "manual", "overlap": "allow", **(options or self.inline)}] * jobs
        )
        for job in added:
            runs = {new_token(): None for _ in range(count // jobs)}
            self.client._backend.store.runs.request(
                job.id, self.client._stored(job.id).definition, runs, "manual"
            )

    def ran(self, count, patience=120):
        """The times at which the job's function ran, once it has run exactly this often."""
        deadline = time.monotonic() + patience
        while not self.tally.exists() or self.tally.stat().st_size < count * 18:
            assert time.monotonic() < deadline, f"only {len(lines(self.tally))} of {count} ran"
            time.sleep(0.2)  # the times are the function's own, so slow polling costs no accuracy
        times = sorted(map(float, lines(self.tally)))
        assert self.repeats or len(times) == count, f"{len(times)} ran, and not {count}"
        return times[:count]

    def queued_after(self, instant, queue, count):
        """Seconds from the instant until the queue holds this many messages."""
        assert time.time() < instant, "setting up took longer than its allowance"
        time.sleep(instant - time.time())
        until(lambda: self.redis.llen(queue) >= count, 200)
        return time.time() - instant


def soon(seconds):
    """A whole second, so that cron can name it."""
    return int(time.time() + seconds) + 1


def cron_at(instant, variant=None):
    """An expression that fires then. Each variant is another expression."""
    at = datetime.fromtimestamp(instant, UTC)
    minutes, hours = str(at.minute), str(at.hour)
    if variant is not None:
        minutes += f",{(at.minute + 15 + variant % 30) % 60}"
        hours += f",{(at.hour + 2 + variant // 30 % 20) % 24}"
    return f"{minutes} {hours} {'*' if variant is None else f'{at.day},{1 + variant // 600 % 28}'} * * {at.second}s"
