"""`python -m benchmarks.peers.dbos_app URL COUNT` prints the seconds that so many empty steps take."""

import sys
import time

from dbos import DBOS

DBOS(
    config={
        "name": "bench",
        "system_database_url": sys.argv[1],
        "log_level": "WARNING",
        "run_admin_server": False,
    }
)


@DBOS.step()
def empty():
    pass


@DBOS.workflow()
def many(count):
    start = time.perf_counter()
    for _ in range(count):
        empty()
    return time.perf_counter() - start


DBOS.launch()
many(10)
print("seconds", many(int(sys.argv[2])))
DBOS.destroy()
