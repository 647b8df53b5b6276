"""One process working through what waits for it: Matins beside bare Celery."""

from functools import partial

from benchmarks.race import Race
from benchmarks.trial import CELERY, rate
from tests.support.stack import BIN

RUNS, SENDS = 5000, 3000


def _drain(trial, events=False, **options):
    trial.backlog(RUNS, **trial.inline, **options)
    if events:
        trial.spawn(BIN / "celery", "-A", "matins", "worker", "-E", "--without-mingle", "--without-gossip")
    else:
        trial.start("worker")
    return {"a second": rate(trial.ran_and_recorded(RUNS))}


def _celery(task, arguments, trial):
    count, given = (RUNS, []) if task == "tally" else (SENDS, [trial.sink()])
    trial.peer(CELERY, "queue", count, task, *given, wait=True)
    trial.celery_worker(*arguments.split())
    return {"a second": rate(trial.ran(count))}


def _drain_docket(trial):
    trial.docket("add", RUNS, wait=True)
    trial.docket("work")
    return {"a second": rate(trial.ran(RUNS))}


drain = Race(
    {"Matins": _drain, "Matins, a tenant's": partial(_drain, tenant="acme")},
    {
        "Docket": _drain_docket,
        "Celery": partial(_celery, "tally", "-P threads -c 64"),
        "Celery, solo pool": partial(_celery, "tally", "-P solo"),
    },
)
drain_with_events = Race(
    {"Matins": partial(_drain, events=True)}, {"Celery": partial(_celery, "tally", "-P threads -c 64 -E")}
)


def _deliver(trial):
    trial.waiting_deliveries(SENDS)
    trial.start("deliver")
    return {"a second": rate(trial.ran_and_recorded(SENDS, "sends sent"))}


deliver = Race(
    {"Matins": _deliver},
    {
        "Celery": partial(_celery, "post", "-P threads -c 16"),
        "Celery, solo pool": partial(_celery, "post", "-P solo"),
    },
)
