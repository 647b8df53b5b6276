"""Functions for the benchmarks to schedule. The peers run these too, so they import nothing of Matins."""

import os
import time


def clock():
    return time.time()


def nap():
    time.sleep(0.05)


def tally(path):
    """Leaves proof that it really ran, and when."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, b"%.6f\n" % time.time())
    os.close(descriptor)
