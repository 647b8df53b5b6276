"""Functions for the benchmarks to schedule."""

import time


def clock():
    return time.time()


def nap():
    time.sleep(0.05)
