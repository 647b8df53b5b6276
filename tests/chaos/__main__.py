"""`make chaos`: seeded faults under load, then an independent check. Any violation is exit 1."""

import argparse
import contextlib
import io
import signal
import sys
import tempfile
from pathlib import Path

from tests.chaos.faults import FAULTS
from tests.chaos.fleet import Fleet
from tests.chaos.guards import GUARDS

BY_NAME = {fault.__name__: fault for fault in FAULTS}

parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
parser.add_argument("--seconds", type=int, default=300, help="go on for at least this long")
parser.add_argument("--occurrences", type=int, default=0, help="and until so many have been due")
parser.add_argument("--faults", type=int, default=0, help="and until there have been so many")
parser.add_argument(
    "--jobs", type=int, default=50, help="cheap ones that fire once a second, besides the rest"
)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument(
    "--without", nargs="+", default=[], choices=GUARDS, help="take guards out, to see the check fail"
)
parser.add_argument(
    "--failover", type=int, metavar="REPLICAS", help="only Sentinel failovers, waiting for 0 or 1 replicas"
)
parser.add_argument("--only", nargs="+", choices=BY_NAME, help="cause only these faults")
parser.add_argument("--logs", action="store_true", help="print the end of each role's log")
options = parser.parse_args()

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what it has started is ended too
with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    fleet = Fleet(Path(folder), options.without, options.failover)
    if options.only:
        fleet.faults = [BY_NAME[name] for name in options.only]
    try:
        goals = {name: getattr(options, name) for name in ("seconds", "occurrences", "faults")}
        wrong, totals, faults = fleet.run(options.jobs, options.seed, patience=30, **goals)
    finally:
        with contextlib.redirect_stdout(sys.stdout if options.logs else io.StringIO()):
            fleet.close()

for title, counts in (
    (f"{faults.total()} faults", faults),
    ("Totals", totals),
    (f"{wrong.total()} violations", wrong),
):
    print(title, *(f"  {count:7,}  {what}" for what, count in sorted(counts.items())), sep="\n")
sys.exit(bool(wrong))
