import json
import os
import time
from pathlib import Path

import matins


def note(path):
    return _append(path, matins.context.get("MATINS_RUN_ID"))


def staged(path):
    """Each time that a step runs, it gives another value. The run notes which it was given."""
    run_id = matins.context.get("MATINS_RUN_ID")
    for stage in ("first", "second"):
        value = matins.step(stage, os.urandom(8).hex)
        _append(f"{path}.steps", f"{run_id} {stage} {value}")
        matins.sleep("1.2s")
    return note(path)


def asking(path):
    answer = matins.ask("Which?", choices=["this", "that", "none"], default="none")
    _append(f"{path}.answers", f"{matins.context.get('MATINS_RUN_ID')} {answer}")
    return note(path)


def filing(path):
    """The file is made before a sleep, so it must come back from the store. It takes two of the store's chunks."""
    report = Path(matins.context.get("MATINS_FILES"), "report.txt")
    matins.step("write", report.write_text, matins.context.get("MATINS_RUN_ID") * 8500)
    matins.sleep("1.2s")
    return note(path)


def limited(path, limits):
    began = time.monotonic()
    time.sleep(0.15)
    run_id, attempt = matins.context.get("MATINS_RUN_ID"), int(matins.context.get("MATINS_ATTEMPT"))
    _append(f"{path}.limited", json.dumps([run_id, attempt, limits, began, time.monotonic()]))
    return note(path)


def _append(path, line):
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, f"{line}\n".encode())
    os.close(descriptor)
    return line
