import os

from matins import context


def note(path):
    run_id = context.get("MATINS_RUN_ID")
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, f"{run_id}\n".encode())
    os.close(descriptor)
    return run_id
