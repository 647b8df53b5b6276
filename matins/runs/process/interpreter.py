"""The Python that runs a job's scripts and functions."""

import os
import sys
from pathlib import Path

from matins.core.model.values import is_python
from matins.core.settings.places import located
from matins.runs.attempt import Attempt, RunError


def python_for(attempt: Attempt) -> str:
    typed = attempt.job.interpreter
    if not typed:
        return sys.executable
    path = located(typed)
    real = Path(os.path.realpath(path))
    if not real.exists():
        problem = "does not exist"
    elif not real.is_file() or not os.access(real, os.X_OK):
        problem = "is not an executable file"
    elif not (is_python(path.name) and is_python(real.name)):
        problem = f"leads to {real}, which is not a Python"
    else:
        return str(path)  # not the link's target: a virtual environment is found by the link's own place
    raise RunError(
        f"The interpreter {typed} {problem} on worker {attempt.run.worker}. Mend it, or change --interpreter."
    )


def under(attempt: Attempt) -> str:
    """For a failure's cause, since the interpreter itself may be what is broken."""
    return f"Its interpreter was {attempt.job.interpreter}." if attempt.job.interpreter else ""
