"""One process working through what waits for it: Matins beside bare Celery."""

from functools import partial

from benchmarks.race import Race
from benchmarks.trial import CELERY, rate
from tests.support.stack import BIN

RUNS, SENDS = 5000, 3000


def _drain(trial, events=False):
    trial.backlog(RUNS)
    if events:
        trial.spawn(BIN / "celery", "-A", "matins", "worker", "-E", "--without-mingle", "--without-gossip")
    else:
        trial.start("worker")
    return {"a second": rate(trial.ran_and_recorded(RUNS))}


def _drain_celery(arguments, trial):
    trial.peer(CELERY, "queue", RUNS, "tally", wait=True)
    trial.celery_worker(*arguments.split())
    return {"a second": rate(trial.ran(RUNS))}


drain = Race(
    {"Matins": _drain},
    {
        "Celery": partial(_drain_celery, "-P threads -c 64"),
        "Celery, solo pool": partial(_drain_celery, "-P solo"),
    },
)
drain_with_events = Race(
    {"Matins": partial(_drain, events=True)}, {"Celery": partial(_drain_celery, "-P threads -c 64 -E")}
)


def _deliver(trial):
    trial.waiting_deliveries(SENDS)
    trial.start("deliver")
    return {"a second": rate(trial.ran_and_recorded(SENDS, "sends sent"))}


def _deliver_celery(arguments, trial):
    trial.peer(CELERY, "queue", SENDS, "post", trial.sink(), wait=True)
    trial.celery_worker(*arguments.split())
    return {"a second": rate(trial.ran(SENDS))}


deliver = Race(
    {"Matins": _deliver},
    {
        "Celery": partial(_deliver_celery, "-P threads -c 16"),
        "Celery, solo pool": partial(_deliver_celery, "-P solo"),
    },
)
