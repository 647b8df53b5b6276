"""Reads something from an application, by a program that runs under the application's own Python."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from matins.core.errors import InputError
from matins.core.model.secrets import mask_text

_PATIENCE = 120  # seconds


def ask_application(program: Path, what: str, interpreter: str | None) -> dict[str, Any]:
    """`what` is the program's one argument. It prints a JSON object, which may be an `error`."""
    python = os.path.expanduser(interpreter or sys.executable)  # noqa: PTH111 - never raises
    try:
        done = subprocess.run(
            [python, program, what], stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE
        )
        found: dict[str, Any] = json.loads(done.stdout)
    except OSError as error:
        raise InputError(f"{python} cannot be started: {error.strerror}. Check --interpreter.") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"Reading {what} took over {_PATIENCE} seconds. Nothing was changed.") from None
    except ValueError:
        raise InputError(mask_text(_why_not(what, python, done.stderr.decode(errors="replace")))) from None
    if "error" in found:
        raise InputError(mask_text(f"{found['error']}\nNothing was changed."))
    return found


def _why_not(what: str, python: str, stderr: str) -> str:
    places = re.findall(r'(?m)^  File "(.+)", line (\d+)', stderr)
    own = [f" at {file}:{line}" for file, line in places if Path(file).is_relative_to(Path.cwd())]
    last = re.split(r"(?m)^  .*\n", stderr)[-1].strip()[-1000:] or "It printed nothing."
    advice = "Run this in the application's folder, and give its Python as --interpreter."
    if "ImproperlyConfigured" in last or "AppRegistryNotReady" in last:
        advice = "Set DJANGO_SETTINGS_MODULE, and whatever its settings read."
    elif "ModuleNotFoundError" not in last:
        advice = "Mend that."
    return f"{what} could not be read by {python}{''.join(own[-1:])}:\n{last}\n{advice} Nothing was changed."
