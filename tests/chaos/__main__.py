"""`make chaos`: seeded faults under load, then an independent check. Any violation is exit 1."""

import argparse
import contextlib
import io
import sys
import tempfile
from pathlib import Path

from tests.chaos.fleet import GUARDS, Fleet

parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
parser.add_argument("--seconds", type=int, default=300)
parser.add_argument("--jobs", type=int, default=50, help="each fires once a second")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--without", choices=GUARDS, help="take a guard out, to see the check fail")
parser.add_argument(
    "--failover", type=int, metavar="REPLICAS", help="only Sentinel failovers, waiting for 0 or 1 replicas"
)
parser.add_argument("--logs", action="store_true", help="print the end of each role's log")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    fleet = Fleet(Path(folder), options.without, options.failover)
    try:
        wrong, totals, faults = fleet.run(options.jobs, options.seconds, options.seed, patience=30)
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
