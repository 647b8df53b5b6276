"""Matins in an application: calls, Celery tasks and warm processes."""

import json
import shutil
import time
from functools import partial
from statistics import median

from benchmarks import firing
from benchmarks.race import Race
from benchmarks.trial import CELERY, ROOT, Trial, cpu_seconds
from tests.support.waiting import lines

CALLS, DELAYED = 5000, 1_000_000


def _calls(trial):
    enqueue = partial(trial.client.enqueue, "benchmarks.jobs:tally", args={"path": "unused"})
    enqueue()
    start = time.perf_counter()
    for _ in range(CALLS):
        enqueue()
    took = time.perf_counter() - start
    assert trial.redis.llen("matins:runs") == CALLS + 1
    return {"a second": CALLS / took}


def _delays(trial):
    took = float(lines(trial.peer(CELERY, "delay", CALLS, wait=True).log)[-1])
    assert trial.redis.llen("celery") == CALLS + 1
    return {"a second": CALLS / took}


def _docket_adds(trial):
    return {"a second": CALLS / float(lines(trial.docket("add", CALLS, wait=True).log)[-1])}


calls = Race({"Matins": _calls}, {"Celery's delay": _delays, "Docket's add": _docket_adds})


def _with_tasks(trial):
    trial.configure(celery__peer__broker_url=trial.server.url)
    trial.inline = {"task": "tally"}


def _task_start(trial):
    _with_tasks(trial)
    trial.celery_worker("-P", "solo")
    return firing._start(trial)


def _task_burst(trial):
    _with_tasks(trial)
    trial.start("beat", "worker", "worker")
    return {"s": trial.queued_after(trial.burst(firing.BURST), "celery", firing.BURST)}


task_start = Race({"Matins": _task_start}, {"RedBeat": firing.start.peers["RedBeat"]})
task_burst = Race({"Matins": _task_burst}, {"RedBeat": firing.enqueue.peers["RedBeat"]})


def preload():
    with Trial() as trial:
        shutil.copytree(ROOT / "examples/django", trial.folder, dirs_exist_ok=True)
        (trial.folder / "shop/clock.py").write_text(
            "import time, django\ndjango.setup()\nimport shop.models\ndef now(): return time.time()"
        )
        trial.start("worker")
        for modules in (["django"], []):
            options = {"workdir": trial.folder, "env": {"DJANGO_SETTINGS_MODULE": "shop.settings"}}
            delays = []
            for _ in range(31):
                start = time.time()
                run = trial.client.enqueue("shop.clock:now", preload=modules, wait=True, **options)
                delays.append((json.loads(trial.client.output(run.id).output) - start) * 1000)
            said = f"median {median(delays[1:]):.0f} ms, at most {max(delays[1:]):.0f}"
            yield f"{'with' if modules else 'without'} --preload django: {said}"


def delayed():
    with Trial() as trial:
        trial.idle_jobs(100)
        [beat] = trial.start("beat")
        for count in (0, DELAYED):
            for _ in range(count):
                trial.client.enqueue("benchmarks.jobs:clock", delay="30d")
            before, seconds = cpu_seconds(beat), []
            for _ in range(15):
                seconds.append(-time.perf_counter())
                trial.cli("list")
                seconds[-1] += time.perf_counter()
            busy = (cpu_seconds(beat) - before) / sum(seconds)
            said = f"list {median(seconds):.2f} s, the beat {busy:.1%} of a core, Redis {trial.stored_mb():.0f} MB"
            yield f"{count:,} calls wait: {said}"
