"""`python -m benchmarks [NAME...]`: each benchmark runs on the real stack, in a throwaway home."""

import argparse
import contextlib
import io
import os
import platform
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import (
    agents,
    applications,
    bucket,
    commands,
    core,
    delivery,
    fairness,
    files,
    firing,
    growth,
    hermes,
    migration,
    recovery,
    scripts,
    size,
    steps,
    throughput,
    web,
)
from benchmarks.race import ROUNDS, Race
from tests.support.stack import Stack


def alone(benchmark):
    """With default settings, on the embedded store."""
    with tempfile.TemporaryDirectory() as folder:
        stack = Stack(Path(folder))
        try:
            yield from benchmark(stack)
        finally:
            with contextlib.redirect_stdout(io.StringIO()):
                stack.close()


def each_alone(*benchmarks):
    return {each.__name__: partial(alone, each) for each in benchmarks}


GROUPS = {
    "peers": {
        "enqueue": firing.enqueue,
        "burst": firing.burst,
        "drain": throughput.drain,
        "events": throughput.drain_with_events,
        "start": firing.start,
        "notice": firing.notice,
        "memory": size.memory,
        "shell": firing.shell,
        "deliver": throughput.deliver,
    },
    "scale": {
        "million": size.million,
        "linear": growth.linear,
        "fairness": fairness.fairness,
        "scripts": scripts.scripts,
        "retries": delivery.retries,
        "redis_cpu": growth.redis_cpu,
        "migration": migration.migration,
    },
    "durable": {"steps": steps.steps, "shell_step": steps.shell_step, "sleepers": steps.sleepers},
    "applications": {
        name: getattr(applications, name)
        for name in ("calls", "task_start", "task_burst", "preload", "delayed")
    },
    "laptop": each_alone(
        *(core.lateness, core.backlog, commands.listing, core.idle),
        *(delivery.isolation, agents.agents, web.pages, files.importing, bucket.bucket),
        *(files.apply, hermes.hermes),
    ),
    "recovery": each_alone(recovery.dead_beat, recovery.dead_worker, recovery.redis_back, recovery.no_worker),
}
BENCHMARKS = {name: each for group in GROUPS.values() for name, each in group.items()}

QUICK = ["enqueue", "burst", "drain", "start", "deliver", "calls", "steps", "listing"]

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument(
    "names", nargs="*", metavar="NAME", help="a benchmark, a group, or quick; default: all groups"
)
parser.add_argument("--rounds", type=int, help="of each race; default: 3, or 1 for quick")
parser.add_argument("--only", default="", metavar="REGEX", help="of each race, only the runners that match")
asked = parser.parse_args()
rounds = asked.rounds or (1 if asked.names == ["quick"] else ROUNDS)
names = [name for each in asked.names or GROUPS for name in (GROUPS | {"quick": QUICK}).get(each, [each])]
if unknown := set(names) - set(BENCHMARKS):
    sys.exit(f"No such benchmark: {', '.join(unknown)}. Choose from: {', '.join([*GROUPS, *BENCHMARKS])}.")
for variable in [name for name in os.environ if name.startswith("MATINS_")]:
    del os.environ[variable]

print(f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}")
for name in names:
    benchmark = BENCHMARKS[name]
    for line in benchmark(rounds, asked.only) if isinstance(benchmark, Race) else benchmark():
        print(f"{name:12} {line}", flush=True)
