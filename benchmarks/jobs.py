"""Functions for the benchmarks to schedule. The peers run these too, so they import nothing of Matins."""

import os
import time
from functools import cache


def clock():
    return time.time()


def nap():
    time.sleep(0.05)


def tally(path):
    """Leaves proof that it really ran, and when."""
    os.write(_opened(path), b"%.6f\n" % time.time())


@cache
def _opened(path):
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
