"""From a due time to the queue, and on to the job's start: Matins beside other schedulers."""

import json
import signal
import statistics
import time
from datetime import UTC, datetime
from functools import partial

from benchmarks.race import Race
from benchmarks.trial import CELERY, python_of, soon
from tests.support.waiting import lines, until

BURST = 5000
STARTS, SPACING = 100, 0.113  # so that they fall on every part of a second


def _first(count):
    """The first due time, late enough for a peer to have loaded its jobs."""
    python_of("celery")
    return soon(4 + count / 600)


def _when_ready(trial, first):
    until((trial.folder / "ready").exists, 120)
    assert time.time() < first - 1, "the peer took longer to start than its allowance"
    return first


def _redbeat(trial, count, spacing=0):
    trial.peer(CELERY, "store", count, first := _first(count), spacing, wait=True)
    trial.celery("beat", "-S", "redbeat.RedBeatScheduler")
    return _when_ready(trial, first)


def _celery_beat(trial, count, spacing=0):
    trial.env["PEER_PLAN"] = json.dumps([count, first := _first(count), spacing])
    trial.celery("beat", "-S", "celery.beat:Scheduler")  # in memory, which is faster than its default file
    return _when_ready(trial, first)


def _apscheduler(trial, count, spacing=0, action="enqueue"):
    trial.peer("benchmarks.peers.apscheduler_app", action, count, first := _first(count), spacing)
    return _when_ready(trial, first)


def _docket(trial, count, spacing=0, workers=1):
    python_of("docket")
    for _ in range(workers):
        trial.docket("work")
    trial.docket("store", count, first := _first(count), spacing)
    return _when_ready(trial, first)


def _enqueue(trial, varied=False, forewarned=True):
    [beat] = trial.start("beat")
    instant = trial.burst(BURST, varied)
    if not forewarned:
        beat.send_signal(signal.SIGSTOP)
        time.sleep(instant - time.time())
        beat.send_signal(signal.SIGCONT)
    return {"s": trial.queued_after(instant, "matins:runs", BURST)}


def _enqueue_peer(scheduler, trial):
    return {"s": trial.queued_after(scheduler(trial, BURST), "celery", BURST)}


enqueue = Race(
    {
        "Matins": _enqueue,
        "Matins, every cron different": partial(_enqueue, varied=True),
        "Matins, asleep until the instant": partial(_enqueue, forewarned=False),
    },
    {
        "RedBeat": partial(_enqueue_peer, _redbeat),
        "APScheduler": partial(_enqueue_peer, _apscheduler),
        "Celery beat": partial(_enqueue_peer, _celery_beat),
    },
)


def _burst(trial):
    trial.start("beat", "worker", "worker")
    instant = trial.burst(BURST)
    return {"s": trial.ran_and_recorded(BURST)[-1] - instant}


def _burst_redbeat(workers, trial):
    for arguments in workers:
        trial.celery_worker(*arguments.split(), "--prefetch-multiplier", "64")
    instant = _redbeat(trial, BURST)
    return {"s": trial.ran(BURST)[-1] - instant}


def _burst_docket(trial):
    instant = _docket(trial, BURST, workers=2)
    return {"s": trial.ran(BURST)[-1] - instant}


burst = Race(
    {"Matins": _burst},
    {
        "RedBeat, prefork": partial(_burst_redbeat, ["-c 2"]),
        "RedBeat, one solo worker": partial(_burst_redbeat, ["-P solo"]),
        "RedBeat, two solo workers": partial(_burst_redbeat, ["-P solo"] * 2),
        "Docket, two workers": _burst_docket,
    },
)


def spaced_jobs(trial, count=STARTS):
    """Daily jobs that fall due one by one. Returns the first one's time."""
    first = soon(2)
    times = (datetime.fromtimestamp(round(first + n * SPACING, 3), UTC) for n in range(count))
    jobs = (
        {"schedule": "every 1d", "start": at.isoformat(timespec="milliseconds"), **trial.inline}
        for at in times
    )
    added = trial.add_named(jobs, f"at {first}")
    assert abs(added[1].next_run_at.timestamp() - first - SPACING) < 0.0005
    return first


def lateness(times, first):
    return [(ran - first - n * SPACING) * 1000 for n, ran in enumerate(times)]


def _spread(trial, first):
    time.sleep(first + STARTS * SPACING - time.time())
    delays = sorted(lateness(trial.ran(STARTS), first))
    return {"ms median": statistics.median(delays), "ms p99": delays[98]}


def _start(trial):
    trial.start("beat", "worker")
    spread = _spread(trial, spaced_jobs(trial))
    trial.ran_and_recorded(STARTS)
    return spread


def _start_peer(scheduler, trial):
    trial.celery_worker("-P", "solo")
    return _spread(trial, scheduler(trial, STARTS, SPACING))


start = Race(
    {"Matins": _start},
    {
        "RedBeat": partial(_start_peer, _redbeat),
        "Celery beat": partial(_start_peer, _celery_beat),
        "Docket": lambda trial: _spread(trial, _docket(trial, STARTS, SPACING)),
        "APScheduler, to a Celery worker": partial(_start_peer, _apscheduler),
        "APScheduler, in its own process": lambda trial: _spread(
            trial, _apscheduler(trial, STARTS, SPACING, "run")
        ),
    },
)


def _worst(trial, added):
    return {"ms at worst": max(ran - at for ran, at in zip(trial.ran(len(added)), added, strict=True)) * 1000}


def _notice(trial):
    trial.client.add("@yearly", **trial.inline)
    trial.start("beat", "worker")
    added = []
    for _ in range(20):
        time.sleep(0.37)
        added.append(time.time())
        trial.client.add_many([{"schedule": "in 1ms", **trial.inline}])
    trial.ran_and_recorded(len(added))
    return _worst(trial, added)


def _notice_redbeat(trial):
    trial.celery_worker("-P", "solo")
    _redbeat(trial, 1)
    trial.ran(1)
    trial.tally.write_text("")
    return _worst(trial, list(map(float, lines(trial.peer(CELERY, "drip", 20, 0.37, wait=True).log))))


notice = Race({"Matins": _notice}, {"RedBeat, looking every second": _notice_redbeat})


def _shell(trial):
    trial.idle_jobs(4950)
    trial.start("beat", "worker")
    (script := trial.folder / "tally.sh").write_text(f"date +%s.%N >> {trial.tally}\n")
    instant = trial.burst(50, script=script)
    until(lambda: trial.recorded("runs ok") == 50, 60)
    assert len(lines(trial.tally)) == 50
    return {"s": max(run.finished_at.timestamp() for run in trial.client.runs()) - instant}


def _shell_hermes(trial):
    trial.env["HERMES_HOME"] = str(trial.folder)
    process = trial.peer("benchmarks.peers.hermes_app", 50, 5000, wait=True, environment="hermes")
    assert len(lines(trial.tally)) == 50
    return {"s": float(lines(process.log)[-1])}


shell = Race({"Matins": _shell}, {"Hermes Agent": _shell_hermes})
