"""Whether ten times the work costs ten times as much, and no more."""

import time
from functools import partial

from benchmarks.race import Race
from benchmarks.trial import cpu_seconds, resident_mb


def _burst(count, trial):
    [beat] = trial.start("beat")
    empty = trial.stored_mb()
    took = trial.queued_after(trial.burst(count), "matins:runs", count)
    return {"s": took, "MB in Redis": trial.stored_mb() - empty, "MB resident": resident_mb(beat)}


def _worked_off(trial, role, count, counter, empty):
    stored = trial.stored_mb() - empty
    [process] = trial.start(role)
    times = trial.ran_and_recorded(count, counter)
    return {"s": times[-1] - times[0], "MB in Redis": stored, "MB resident": resident_mb(process)}


def _backlog(count, trial):
    empty = trial.stored_mb()
    trial.backlog(count)
    return _worked_off(trial, "worker", count, "runs ok", empty)


def _deliveries(count, trial):
    empty = trial.stored_mb()
    trial.waiting_deliveries(count)
    return _worked_off(trial, "deliver", count, "sends sent", empty)


def _output(size, trial, runs=10):
    """Each run prints random base64, of which 1 MiB at most is kept and delivered. The figures are for one."""
    worker, _ = trial.start("worker", "deliver")
    command = f"head -c {size * 3 // 4} /dev/urandom | base64"
    job = trial.client.add("manual", command=command, deliver=f"webhook:{trial.sink()}")
    trial.client.run(job, wait=True)  # whatever loads on first use is not counted
    trial.ran_and_recorded(1, "sends sent")
    empty, start = trial.stored_mb(), time.time()
    for _ in range(runs):
        trial.client.run(job)
    took = trial.ran_and_recorded(runs + 1, "sends sent")[-1] - start
    stored = trial.stored_mb() - empty
    return {"s": took / runs, "MB in Redis": stored / runs, "MB resident": resident_mb(worker)}


_SIZES = {
    "burst": (_burst, [5000, 50_000]),
    "backlog": (_backlog, [2000, 20_000]),
    "deliveries": (_deliveries, [1000, 10_000]),
    "output": (_output, [100_000, 1_000_000, 10_000_000, 100_000_000]),
}
linear = Race.of_our_own(
    {f"{name} of {size:,}": partial(work, size) for name, (work, sizes) in _SIZES.items() for size in sizes}
)


def _redis_cpu(trial, delivered=False, count=10_000):
    """From the fire to the last record: the scripts, the queues, the network and writing the append-only file."""
    trial.start("beat", "worker", *(["deliver"] if delivered else []))
    action = {"call": "benchmarks.jobs:clock", "inline": True, "deliver": f"webhook:{trial.sink()}"}
    instant = trial.burst(count, **(action if delivered else {}))
    time.sleep(max(instant - 1.1 - time.time(), 0))
    before = cpu_seconds(trial.server.process)
    trial.ran_and_recorded(count, "sends sent" if delivered else "runs ok")
    return {"µs a run": (cpu_seconds(trial.server.process) - before) / count * 1e6}


redis_cpu = Race.of_our_own({"kept only": _redis_cpu, "delivered": partial(_redis_cpu, delivered=True)})
