"""The command line: a thin surface over the client."""

import gc
import io
import os
import sys

_WRONG_USE = 2  # an exit code


def main() -> None:
    # Imports make many objects and little garbage. Collecting among them is a fifth of a short command's time.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a locale that lacks a character is no reason to fail
    try:
        _run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as in `matins list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        from matins.core.errors import MatinsError

        if not isinstance(error, MatinsError):
            raise
        from matins.cli.terminal import complain

        complain(str(error))
        sys.exit(error.exit_code)
    finally:
        gc.freeze()


def _run(arguments: list[str]) -> None:
    command = next(iter(arguments), None)
    if command in ("step", "sleep") and arguments[1:2] not in (["-h"], ["--help"]):
        from matins.core.steps.shell import main as run_in_script

        os._exit(run_in_script(arguments))  # it has flushed its output, and Python's own exit is slow

    from matins.core.distribution import NAME, SLIM, version

    if command == "--version":
        print(NAME, version())
        return
    if SLIM:
        from matins.cli.slim import exit_unless_installed

        exit_unless_installed(command)
    from matins.cli.app import build_app
    from matins.core.actor import set_way_in

    set_way_in("cli")
    try:
        build_app(command)(prog_name=NAME)
    except SystemExit as ending:
        if command == "ask" and ending.code == _WRONG_USE:
            from matins.core.steps.shell import fail_run

            # A script would take the empty output for an answer.
            sys.stderr.flush()
            fail_run("Its `matins ask` has a wrong option, or no question. The run's stderr says which.")
        raise
