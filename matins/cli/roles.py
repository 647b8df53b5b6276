"""Commands that start and stop processes."""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Annotated

import typer

from matins.cli.common import logging_client
from matins.cli.terminal import console, say, tell
from matins.core.errors import InputError, MatinsError
from matins.core.model.job import DEFAULT_POOL
from matins.core.model.values import check_pool

Concurrency = Annotated[
    int | None, typer.Option("--concurrency", "-c", min=1, max=10_000, help="Default: from the settings.")
]


def demo() -> None:
    """See a result survive an outage, in a throwaway home.

    matins demo
    """
    from matins.cli.local.demo import run_demo

    run_demo(console())


def up(
    web: Annotated[bool, typer.Option("--web/--no-web", help="Serve the dashboard and the API too.")] = True,
) -> None:
    """Run every role on this machine, in the foreground. Ctrl-C lets runs finish, then stops.

    matins up
    """
    from matins.cli.local.role_process import open_standard_streams
    from matins.cli.local.supervisor import Supervisor
    from matins.cli.web import web as serve_web

    open_standard_streams()
    roles: dict[str, Callable[[], None]] = {
        "beat": beat,
        "worker": worker,
        "deliver": deliver,
        "web": serve_web,
    }
    if role := Supervisor(logging_client("up"), web=web).run():
        roles[role]()


def down(
    wait: Annotated[
        bool, typer.Option("--wait", help="Let the runs in progress finish, however long they take.")
    ] = False,
) -> None:
    """Stop `matins up` and the embedded store. Jobs and results are kept.

    matins down
    matins down --wait
    """
    from matins.cli.local.lock import UpLock
    from matins.client.internal import stop_embedded_store
    from matins.core.settings.load import home_folder

    # The settings are not read, so that a mistake in them cannot keep anything running.
    home = home_folder()
    limit = "To end them now: matins down" if wait else "Any that outlast the grace period are handed back."
    waiting = partial(tell, f"Waiting for runs to finish. {limit}")
    stopped = {
        "the roles": UpLock(home).stop_running(waiting, wait_for_runs=wait),
        "the embedded store": stop_embedded_store(home),
    }
    which = " and ".join(name for name, was_running in stopped.items() if was_running)
    say(f"Stopped {which}." if which else "Nothing was running.")


def beat() -> None:
    """Run a beat, which fires due jobs and recovers lost work. Run two, and either may die.

    matins beat
    """
    from matins.beat.loop import run_beat

    run_beat()


def worker(
    concurrency: Concurrency = None,
    pools: Annotated[
        list[str] | None,
        typer.Option("--pool", metavar="NAME", help="Serve this pool, not the default. Repeatable."),
    ] = None,
) -> None:
    """Run a worker, which runs jobs.

    matins worker -c 8
    matins worker --pool gpu --pool default
    """
    try:
        names = [check_pool(pool.strip()) for each in pools or [DEFAULT_POOL] for pool in each.split(",")]
    except ValueError as error:
        raise InputError(f"--pool: {error}.") from None
    from matins.celery.wiring import run_worker

    raise typer.Exit(run_worker(names, concurrency))


def deliver(concurrency: Concurrency = None) -> None:
    """Run a delivery process, which sends results and retries them.

    matins deliver
    """
    from matins.celery.wiring import run_sender

    raise typer.Exit(run_sender(concurrency))


def flower(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=1, max=65_535, help="The port to listen on.")] = 5555,
    address: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
) -> None:
    """Run Flower, Celery's monitor. Other options are passed on to it.

    matins flower --port 5555
    """
    if find_spec("flower") is None:
        raise MatinsError(
            "Flower is an extra. Install Matins with it: pip install '.[flower]' in the checkout."
        )
    logging_client("flower").start_store()
    command = [sys.executable, "-P", "-m", "celery", "-A", "matins.celery:app", "flower"]
    os.execv(sys.executable, [*command, f"--port={port}", f"--address={address}", *context.args])
