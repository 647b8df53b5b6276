"""The command line: a thin surface over the client."""

import gc
import io
import os
import sys

from matins.core.distribution import NAME, SLIM
from matins.core.errors import MatinsError


def main() -> None:
    # Imports make many objects and little garbage. Collecting among them is a fifth of a short command's time.
    gc.set_threshold(200_000)
    command = next(iter(sys.argv[1:]), None)
    if SLIM:
        from matins.cli.slim import exit_unless_installed

        exit_unless_installed(command)
    from matins.cli.app import build_app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a locale that lacks a character is no reason to fail
    try:
        build_app(command)(prog_name=NAME)
        sys.stdout.flush()
    except MatinsError as error:
        from matins.cli.terminal import complain

        complain(str(error))
        sys.exit(error.exit_code)
    except BrokenPipeError:  # as in `matins list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    finally:
        gc.freeze()
