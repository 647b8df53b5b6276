"""Whether one tenant's backlog holds up another, and how fully a rate is used."""

import time
from functools import partial
from statistics import median

from benchmarks.race import Race

BACKLOG, SLOTS = 10_000, 4


def _newcomer(busy, other, trial):
    """The runs of the backlog take 50 ms each, so a slot comes free about every 13 ms."""
    trial.backlog(BACKLOG, call="benchmarks.jobs:nap", inline=True, tenant=busy)
    trial.configure(worker__concurrency=SLOTS)
    trial.start("beat", "worker")
    job, asked = trial.client.add("manual", tenant=other, **trial.inline), []
    for count in range(1, 21):
        asked.append(time.time())
        trial.client.run(job)
        times = trial.ran(count)
    assert trial.recorded("runs ok") < BACKLOG / 2
    waits = [(ran - at) * 1000 for ran, at in zip(times, asked, strict=True)]
    return {"ms median": median(waits), "ms at worst": max(waits)}


def _rate(trial, count=500, most=100):
    trial.client.set_group("api", rate=f"{most}/s")
    trial.backlog(count, **trial.inline, concurrency_group="api")
    trial.start("beat", "worker", "worker")
    trial.ran_and_recorded(count)
    starts = sorted(run.started_at.timestamp() for run in trial.client.runs())
    gaps = [later - earlier for earlier, later in zip(starts, starts[most:], strict=False)]
    assert min(gaps) >= 1
    return {"a second": most / median(gaps)}


fairness = Race.of_our_own(
    {
        "behind another tenant's backlog": partial(_newcomer, "busy", "other"),
        "behind the default tenant's": partial(_newcomer, None, "other"),
        "the default tenant, behind another's": partial(_newcomer, "busy", None),
        "under a rate of 100/s": _rate,
    }
)
