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


def many_steps(count):
    """The seconds that they took at first, and on the replay after a sleep."""
    import matins

    step, start = matins.step, time.perf_counter()
    for _ in range(count):
        step("empty", _nothing)
    took = time.perf_counter() - start
    first = step("first", float, took)
    matins.sleep("1.5s")
    return [first, took]


def sleeper(span, path):
    import matins

    matins.sleep(span)
    tally(path)


def _nothing():
    pass
