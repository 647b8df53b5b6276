"""What jobs cost while they only sit there."""

import statistics
import time

from benchmarks.firing import lateness, spaced_jobs
from benchmarks.race import Race
from benchmarks.trial import CELERY, Trial, cpu_seconds, resident_mb, soon

IDLE, WATCH = 100_000, 30


def _idling(trial, beat):
    time.sleep(5)
    before = cpu_seconds(beat)
    time.sleep(WATCH)
    used = (cpu_seconds(beat) - before) / WATCH
    return {"MB in Redis": trial.stored_mb(), "MB resident": resident_mb(beat), "% of a core": used * 100}


def _memory(trial):
    trial.idle_jobs(IDLE)
    return _idling(trial, *trial.start("beat"))


def _memory_redbeat(trial):
    trial.peer(CELERY, "store", IDLE, soon(40_000), 0, wait=True)
    return _idling(trial, trial.celery("beat", "-S", "redbeat.RedBeatScheduler"))


memory = Race({"Matins": _memory}, {"RedBeat, looking every second": _memory_redbeat})


def _timed(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return [(time.perf_counter() - start) * 1000]


def _late(trial):
    trial.tally.write_text("")
    first = spaced_jobs(trial, 20)
    return lateness(trial.ran(20), first)


_COSTS = {  # how often each is measured, and how
    "due time to start": (5, _late),
    "add, in Python": (200, lambda trial: _timed(trial.client.add, "@yearly", command="true")),
    "show, in Python": (200, lambda trial: _timed(trial.client.job, "idle 500")),
    "matins add": (15, lambda trial: _timed(trial.cli, "add", "@yearly", "--command", "true")),
    "matins show": (15, lambda trial: _timed(trial.cli, "show", "idle 500")),
    "matins list": (15, lambda trial: _timed(trial.cli, "list")),
}


def million():
    """Two stores side by side, measured in turn."""
    with Trial() as small, Trial() as large:
        for trial, count in ((small, 1000), (large, 1_000_000)):
            trial.idle_jobs(count)
            trial.start("beat", "worker")
            assert trial.client.status().counts.scheduled == count
        yield f"{large.stored_mb():,.0f} MB in Redis"
        for name, (times, measure) in _COSTS.items():
            found = {small: [], large: []}
            for _ in range(times):
                for trial, values in found.items():
                    values += measure(trial)
            few, many = map(statistics.median, found.values())
            yield f"{name}: median {few:.1f} ms with 1,000 jobs and {many:.1f} ms with 1,000,000"
