"""Steps and sleeps."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil

from benchmarks.trial import ROOT, Trial
from matins.core.model.time import instant
from tests.support.redis_server import free_port
from tests.support.stack import BIN
from tests.support.waiting import until

STEPS, ROUNDS = 1000, 5
SLEEPERS = 100_000


@contextmanager
def _postgres():
    """With its defaults, which sync each commit. It refuses to run as root."""
    with tempfile.TemporaryDirectory() as name:
        folder, port, user = Path(name), free_port(), "nobody" if os.geteuid() == 0 else None
        fetch = [sys.executable, "-m", "matins.store.embedded.fetch", folder / "pg", "postgresql 18.*"]
        subprocess.run(fetch, check=True)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [folder / "pg" / "bin" / program, "-D", folder / "data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "bench", "-A", "trust")
        run("pg_ctl", "-o", f"-p {port} -h 127.0.0.1 -k {folder}", "-w", "start")
        try:
            yield f"postgresql://bench@127.0.0.1:{port}/bench"
        finally:
            run("pg_ctl", "-m", "fast", "stop")


def _ms(seconds, each=1):
    low, middle, high = (1000 * pick(seconds) / each for pick in (min, median, max))
    return f"{middle:.3g} ms ({low:.3g} to {high:.3g})"


def steps():
    first, replayed, theirs = [], [], []
    with _postgres() as url, Trial(fsync="always") as trial:
        trial.start("beat", "worker")
        job = trial.client.add(
            "manual", call="benchmarks.jobs:many_steps", args={"count": STEPS}, workdir=ROOT
        )
        for _ in range(ROUNDS):
            run = trial.client.run(job, wait=True)
            assert (
                sum(step.name == "empty" and step.state == "ok" for step in trial.client.steps(run.id))
                == STEPS
            )
            for seconds, figures in zip(
                json.loads(trial.client.output(run.id).output), (first, replayed), strict=True
            ):
                figures.append(seconds)
            peer = trial.peer("benchmarks.peers.dbos_app", url, STEPS, wait=True, environment="dbos")
            theirs.append(float(re.search(r"seconds (\S+)", peer.log.read_text())[1]))
    yield f"Matins {_ms(first, STEPS)} a step; DBOS {_ms(theirs, STEPS)}: {median(theirs) / median(first):.1f} times"
    yield f"replayed: {_ms(replayed, STEPS)} a step, {median(replayed) / median(first):.1%} of the first time"


_TIMED = """
import json, subprocess, sys, time
def timed(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start
pairs = [(timed(sys.argv[1], "step", "x", "--", "true"), timed(sys.executable, "-c", "pass")) for _ in range(100)]
print(json.dumps(list(zip(*pairs))))
"""


def shell_step():
    with Trial(fsync="always") as trial:
        trial.start("worker")
        (script := trial.folder / "timed.py").write_text(_TIMED)
        run = trial.client.run(
            trial.client.add("manual", command=f"{sys.executable} {script} {BIN}/matins"), wait=True
        )
        assert len(trial.client.steps(run.id)) == 100
        ours, bare = json.loads(trial.client.output(run.id).output)
    yield f"matins step {_ms(ours)}; python -c pass {_ms(bare)}: {median(ours) / median(bare):.2f} times"


def sleepers():
    """Each sleeps for as long as putting them all to sleep takes, and then some. So they wake as fast as they came."""
    with Trial() as trial:

        def asleep():
            time.sleep(1)
            return trial.client.monitor.counts().waiting

        used = trial.redis.info("memory")["used_memory"]
        beat = psutil.Process(trial.start("beat")[0].pid)
        arguments = {"span": "5m", "path": str(trial.tally)}
        trial.backlog(SLEEPERS, call="benchmarks.jobs:sleeper", inline=True, args=arguments)
        worker = psutil.Process(trial.start("worker")[0].pid)
        until(lambda: asleep() == SLEEPERS, 260)
        each = (trial.redis.info("memory")["used_memory"] - used) / SLEEPERS
        before = sum(beat.cpu_times()[:2])
        time.sleep(30)
        busy = (sum(beat.cpu_times()[:2]) - before) / 30
        yield f"{each:,.0f} bytes each; the beat takes {busy:.2%} of a core; {len(worker.children())} child processes"
        due = {run.id: instant(run.wake_at) for run in trial.client.runs()[::100]}
        until(lambda: asleep() == 0, 1200)
        trial.ran(SLEEPERS)
        late = sorted(instant(trial.client.wait(id).finished_at) - at for id, at in due.items())
    yield f"from its time to its end, of {len(late):,}: median {median(late):,.0f} ms, at most {late[-1]:,} ms"
