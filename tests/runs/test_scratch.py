import os
import subprocess
import sys
from pathlib import Path

WORKER = "from matins.runs.scratch import scratch_folder; print(scratch_folder(), flush=True); input()"


def test_a_worker_removes_its_own_folder_and_a_dead_ones_but_not_a_living_ones(tmp_path):
    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        worker = subprocess.Popen(
            [sys.executable, "-c", WORKER], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
        )
        (file := Path(worker.stdout.readline().strip(), "report")).touch()
        return worker, file

    (killed, left), (living, in_use) = start(), start()
    killed.kill()
    killed.communicate()
    later, _ = start()
    assert (left.exists(), in_use.exists()) == (False, True)
    for worker in (living, later):
        worker.communicate("\n")
    assert list(tmp_path.glob("matins-*")) == []
