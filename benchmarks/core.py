"""How promptly Matins works, and what it costs when it has nothing to do."""

import statistics
import time
from itertools import pairwise
from pathlib import Path

import psutil

HERE = Path(__file__).parent


def spread(values, unit):
    return f"median {statistics.median(values):.1f} {unit}, worst {max(values):.1f} {unit} (n={len(values)})"


def lateness(stack):
    """From an occurrence's time to the job's own first look at the clock."""
    stack.up()
    actions = {
        "inline function": {"call": "jobs:clock", "inline": True, "workdir": HERE},
        "shell command": {"command": "date +%s.%N"},
    }
    for label, action in actions.items():
        job = stack.client.add("every 1s", repeat=30, **action)
        time.sleep(31)  # not polling, which would compete for the cores
        runs = stack.finished(job, 30)
        late = [float(stack.client.output(run.id).output) - run.scheduled_for.timestamp() for run in runs]
        yield f"{label}: {spread([each * 1000 for each in late], 'ms')}"


def backlog(stack):
    """400 runs of 50 ms through 4 slots take 5 s if no slot ever stands empty."""
    job = stack.client.add("@yearly", call="jobs:nap", inline=True, workdir=HERE, overlap="allow")
    stack.configure(store__keep_runs=400)
    queued = [stack.client.run(job.id) for _ in range(400)]
    stack.start("worker -c 4")
    stack.client.wait(queued[-1].id)
    runs = stack.finished(job, 400)
    starts = sorted(run.started_at for run in runs)
    took = (max(run.finished_at for run in runs) - starts[0]).total_seconds()
    pause = max((later - earlier).total_seconds() for earlier, later in pairwise(starts))
    yield f"{took:.2f} s against an ideal 5.00 s; longest time between two starts {pause * 1000:.0f} ms"


def idle(stack):
    """`up`, all its roles and the embedded store, over one minute."""
    stack.client.add("@yearly", command="true")
    up = psutil.Process(stack.up(web=True).pid)
    processes = [up, *up.children(recursive=True), psutil.Process(stack.store_pid())]
    time.sleep(5)
    before = sum(sum(each.cpu_times()[:2]) for each in processes)
    time.sleep(60)
    used = sum(sum(each.cpu_times()[:2]) for each in processes) - before
    memory = sum(each.memory_info().rss for each in processes) / 1e6
    yield f"{used / 60:.2%} of a core; {memory:.0f} MB resident in {len(processes)} processes"
    if psutil.LINUX:
        shares = sum(each.memory_full_info().pss for each in processes) / 1e6
        yield f"{shares:.0f} MB when a page that processes share is divided among them (PSS)"
