"""`make soak`: a light load of every feature, and a table of each process's memory. Growth is exit 1."""

import argparse
import contextlib
import io
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.soak.fleet import Fleet

READINGS = 12
MOST_GROWTH = 0.5  # MB, from the third quarter of the time to the last; the first half is for warming up

parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
parser.add_argument("--minutes", type=float, default=60)
parser.add_argument(
    "--jobs", type=int, default=10, help="cheap ones that fire once a second, besides the rest"
)
parser.add_argument("--every", type=int, default=20, help="seconds between the runs of the rest")
options = parser.parse_args()

readings, stalls = [], 0
signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what it has started is ended too
with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, contextlib.ExitStack() as closing:
    try:
        fleet = Fleet(Path(folder), closing, options.jobs, options.every)
        began, used = time.monotonic(), fleet.processor_time()
        for number in range(1, READINGS + 1):
            heard = fleet.results
            readings.append(fleet.use_until(began + options.minutes * 60 * number / READINGS))
            stalls += fleet.results == heard
            if number == 1:
                print("minute", *(f"{name:>11}" for name in readings[0]), f"{'results':>11}")
            sizes = (f"{size:11.2f}" for size in readings[-1].values())
            print(f"{(time.monotonic() - began) / 60:6.1f}", *sizes, f"{fleet.results:11,}", flush=True)
        cores = (fleet.processor_time() - used) / (time.monotonic() - began)
        failed = fleet.failures
    finally:
        with contextlib.redirect_stdout(sys.stdout if sys.exception() else io.StringIO()):  # the roles' logs
            closing.close()

quarter = READINGS // 4
growth = {
    name: sum(
        last[name] - third[name]
        for third, last in zip(readings[-2 * quarter :], readings[-quarter:], strict=False)
    )
    / quarter
    for name in readings[0]
}
print("growth", *(f"{size:+11.2f}" for size in growth.values()))
print(
    f"In MB, but keys in thousands. Growth is the last quarter's mean less the third's. It used {cores:.2f} cores."
)
problems = [
    f"{name} grew" for name, size in growth.items() if size > MOST_GROWTH / (5 if "Redis" in name else 1)
]
problems += ["results stopped coming"] * bool(stalls) + [f"{failed} runs failed that should not"] * bool(
    failed
)
print(f"Not flat: {'; '.join(problems)}." if problems else "Flat.")
sys.exit(bool(problems))
