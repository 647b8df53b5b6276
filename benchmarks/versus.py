"""Matins beside its peers. Each race has its unit, whether more is better, and a function for each runner."""

import json
import statistics
import sys
import time
from functools import partial

from benchmarks.trial import ROOT, Trial, cron_at, python_of, soon
from tests.support.redis_server import free_port
from tests.support.waiting import lines, until

BURST, DAY, CELERY = 5000, 86_400, "benchmarks.peers.celery_app"


def _redbeat(trial, count, allowance, every=DAY):
    python_of("celery")
    trial.peer(CELERY, "store", count, first := soon(allowance), every, wait=True)
    trial.celery("beat", "-S", "redbeat.RedBeatScheduler")
    return first


def _celery_beat(trial, count, allowance, every=DAY):
    python_of("celery")
    trial.env["PEER_PLAN"] = json.dumps([count, first := soon(allowance), every])
    trial.celery("beat", "-S", "celery.beat:Scheduler")  # in memory, which is faster than its default file
    return first


def _apscheduler(trial, count, allowance, every=DAY, action="enqueue"):
    python_of("celery")
    trial.peer("benchmarks.peers.apscheduler_app", count, first := soon(allowance), every, action)
    return first


def _matins(trial, count, varied=False, **action):
    first = soon(2 + count / 1200)
    trial.client.add_many(
        {"schedule": cron_at(first, n if varied else None), **(action or trial.inline)} for n in range(count)
    )
    return first


def enqueue_matins(trial, varied=False, count=BURST):
    trial.start("beat")
    return trial.queued_after(_matins(trial, count, varied), "matins:runs", count)


def enqueue_peer(start, trial):
    return trial.queued_after(start(trial, BURST, 14), "celery", BURST)


def burst_matins(trial):
    trial.start("beat", "worker -c 8", "worker -c 8")
    first = _matins(trial, BURST)
    return trial.ran(BURST)[-1] - first


def burst_redbeat(trial, pool):
    for arguments in [("-c", "2")] if pool == "prefork" else [("-P", "solo")] * 2:
        trial.celery_worker(*arguments, "--prefetch-multiplier", "64")
    first = _redbeat(trial, BURST, 18)
    return trial.ran(BURST)[-1] - first


def rate(times):
    return (len(times) - 1) / (times[-1] - times[0])


def drain_matins(trial, count=BURST):
    trial.backlog(count)
    trial.start("worker")
    return rate(trial.ran(count))


def drain_celery(trial):
    trial.peer(CELERY, "queue", BURST, "tally", wait=True)
    trial.celery_worker("-P", "threads", "-c", "64")
    return rate(trial.ran(BURST))


def late_matins(trial, count=100):
    """Ten jobs a second, each at a time of its own."""
    trial.start("beat", "worker")
    due = []
    for _ in range(10):
        job = trial.client.add("every 1s", repeat=count // 10, **trial.inline)
        due += [job.next_run_at.timestamp() + second for second in range(count // 10)]
        time.sleep(0.09)
    return [(ran - at) * 1000 for ran, at in zip(trial.ran(count), sorted(due), strict=True)]


def late_peer(start, trial):
    if start is _apscheduler:
        first = start(trial, 1, 3, 1, "run")
    else:
        trial.celery_worker("-P", "solo")
        first = start(trial, 1, 5, 1)
    trial.repeats = True
    times = trial.ran(10)
    # Celery counts each interval from the last send, so each is late only by what it adds to a second.
    due = range(first, first + 10) if start is _apscheduler else [first] + [at + 1 for at in times]
    return [(ran - at) * 1000 for ran, at in zip(times, due, strict=False)]


def notice_matins(trial):
    trial.client.add("@yearly", **trial.inline)
    trial.start("beat", "worker")
    delays = []
    for count in range(1, 11):
        [job] = trial.client.add_many([{"schedule": "in 1ms", **trial.inline}])
        delays.append((trial.ran(count)[-1] - job.next_run_at.timestamp()) * 1000)
    return max(delays)


def _memory(trial):
    return trial.redis.info("memory")["used_memory"] / 1e6


def store_idle(trial, count):
    for start in range(0, count, 20_000):
        trial.client.add_many(
            {"schedule": f"{n % 60} 3 1 7 *", "name": f"job {n}", "call": "benchmarks.jobs:clock"}
            for n in range(start, min(start + 20_000, count))
        )


def memory_matins(trial):
    store_idle(trial, 100_000)
    return _memory(trial)


def memory_redbeat(trial):
    trial.peer(CELERY, "store", 100_000, soon(DAY), 2 * DAY, wait=True)
    return _memory(trial)


def shell_matins(trial):
    store_idle(trial, 4950)
    trial.start("beat", "worker")
    (script := trial.folder / "tally.sh").write_text(f"date +%s.%N >> {trial.tally}\n")
    first = _matins(trial, 50, script=script)
    until(lambda: len(lines(trial.tally)) == 50 and not trial.client.status().counts.running, 60)
    return max(run.finished_at.timestamp() for run in trial.client.runs()) - first


def shell_hermes(trial):
    trial.env["HERMES_HOME"] = str(trial.folder)
    process = trial.peer("benchmarks.peers.hermes_app", 50, 5000, wait=True, environment="hermes")
    assert len(lines(trial.tally)) == 50
    return time.time() - float(next(line for line in lines(process.log) if line[:9].isdigit()))


def sink(trial):
    """A receiver that costs as little as it can, and tallies each request."""
    trial.spawn(sys.executable, ROOT / "benchmarks" / "sink.py", port := free_port(), trial.tally)
    return f"http://127.0.0.1:{port}"


def deliver_matins(trial, count=3000):
    url = sink(trial)
    trial.backlog(count, deliver=f"webhook:{url}/hook", call="benchmarks.jobs:clock", inline=True)
    [worker] = trial.start("worker")
    until(lambda: trial.client.status().counts.undelivered == count, 120)
    worker.kill()
    trial.start("deliver")
    return rate(trial.ran(count))


def deliver_celery(trial):
    trial.peer(CELERY, "queue", 3000, "post", sink(trial), wait=True)
    trial.celery_worker("-P", "threads", "-c", "16")
    return rate(trial.ran(3000))


def _of(measure, delays):
    return lambda trial: measure(delays(trial))


RACES = {
    "enqueue": (
        "s",
        {
            "Matins": enqueue_matins,
            "Matins, every cron different": partial(enqueue_matins, varied=True),
            "RedBeat": partial(enqueue_peer, _redbeat),
            "APScheduler": partial(enqueue_peer, _apscheduler),
            "Celery beat": partial(enqueue_peer, _celery_beat),
        },
    ),
    "burst": (
        "s",
        {
            "Matins": burst_matins,
            "RedBeat, prefork": partial(burst_redbeat, pool="prefork"),
            "RedBeat, two solo workers": partial(burst_redbeat, pool="solo"),
        },
    ),
    "drain": ("a second", {"Matins": drain_matins, "Celery": drain_celery}),
    "start": (
        "ms",
        {
            "Matins": _of(statistics.median, late_matins),
            "Matins, 99th percentile": _of(lambda delays: sorted(delays)[98], late_matins),
            "RedBeat": _of(statistics.median, partial(late_peer, _redbeat)),
            "Celery beat": _of(statistics.median, partial(late_peer, _celery_beat)),
            "APScheduler, in its own process": _of(statistics.median, partial(late_peer, _apscheduler)),
        },
    ),
    "notice": ("ms", {"Matins": notice_matins}),
    "memory": ("MB", {"Matins": memory_matins, "RedBeat": memory_redbeat}),
    "shell": ("s", {"Matins": shell_matins, "Hermes Agent": shell_hermes}),
    "deliver": ("a second", {"Matins": deliver_matins, "Celery": deliver_celery}),
}


def race(name, rounds, only=""):
    """The runners take turns, so that a slow minute of the machine's falls on them all."""
    unit, runners = RACES[name]
    results = {runner: [] for runner in runners if only in runner}
    for _ in range(rounds):
        for runner, found in results.items():
            with Trial() as trial:
                found.append(runners[runner](trial))
    ours = statistics.median(next(iter(results.values())))
    for runner, found in results.items():
        median = statistics.median(found)
        ratio = (
            ""
            if runner.startswith("Matins")
            else f"; Matins does {ours / median if unit == 'a second' else median / ours:.2f} times as well"
        )
        yield f"{runner}: {median:,.2f} {unit} ({min(found):,.2f} to {max(found):,.2f}){ratio}"
