"""`python -m benchmarks [NAME...]`: each benchmark runs on the real stack, in a throwaway home."""

import contextlib
import io
import os
import platform
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import agents, core, delivery, files, recovery, versus, web
from tests.support.stack import Stack


def alone(benchmark):
    with tempfile.TemporaryDirectory() as folder:
        stack = Stack(Path(folder))
        try:
            yield from benchmark(stack)
        finally:
            with contextlib.redirect_stdout(io.StringIO()):
                stack.close()


OURS = [core.lateness, core.backlog, core.listing, core.idle, delivery.isolation, agents.agents, web.pages]
OURS += [files.importing, recovery.dead_beat, recovery.dead_worker, recovery.redis_back, recovery.no_worker]
BENCHMARKS = {name: partial(versus.race, name, rounds=3) for name in versus.RACES}
BENCHMARKS |= {each.__name__: partial(alone, each) for each in OURS}
usual = list(BENCHMARKS)
BENCHMARKS["soak"] = partial(alone, recovery.soak)  # half an hour, so only by name

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"No such benchmark: {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
for variable in [name for name in os.environ if name.startswith("MATINS_")]:
    del os.environ[variable]

print(f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}")
for name in sys.argv[1:] or usual:
    for line in BENCHMARKS[name]():
        print(f"{name:12} {line}", flush=True)
