"""One tick of Hermes Agent with `DUE` script jobs among `STORED`. Prints how many seconds it took."""

import json
import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from cron import jobs, scheduler

home, (due, stored) = Path(os.environ["HERMES_HOME"]), map(int, sys.argv[1:])
(home / "scripts").mkdir(exist_ok=True)
(home / "scripts" / "tally.sh").write_text(f"date +%s.%N >> {os.environ['PEER_TALLY']}\n")
model = jobs.create_job(None, "every 1d", script="tally.sh", no_agent=True)
now = {"next_run_at": datetime.now(UTC).isoformat()}
records = [model | {"id": f"{n:012x}"} | (now if n < due else {}) for n in range(stored)]
(home / "cron" / "jobs.json").write_text(json.dumps({"jobs": records}))
start = time.monotonic()
scheduler.tick(verbose=False)
print(time.monotonic() - start)
