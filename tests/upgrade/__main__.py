"""`make test-upgrade`: upgrades a fleet under load as docs/how-to/upgrade.md says. Any violation is exit 1."""

import contextlib
import io
import signal
import sys
import tempfile
from pathlib import Path

from tests.upgrade.fleet import Fleet

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what it has started is ended too
with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, contextlib.ExitStack() as closing:
    fleet = Fleet(Path(folder), closing)
    try:
        fleet.start_the_first_release()
        fleet.upgrade_from_the_first_release()
        fleet.work_side_by_side()
        fleet.replace_one_process_at_a_time()
        wrong, totals = fleet.verdict()
    finally:
        with contextlib.redirect_stdout(sys.stdout if sys.exception() else io.StringIO()):  # the roles' logs
            closing.close()

for title, counts in (("Totals", totals), (f"{wrong.total()} violations", wrong)):
    print(title, *(f"  {count:7,}  {what}" for what, count in sorted(counts.items())), sep="\n")
sys.exit(bool(wrong))
