import time

import psutil


def until(probe, timeout=30):
    """The first truthy value of `probe`."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout}s"
        time.sleep(0.02)
    return value


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
