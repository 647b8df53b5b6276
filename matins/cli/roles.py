"""Commands that start and stop processes."""

import os
import sys
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from matins.cli.terminal import console, say, tell
from matins.errors import InputError, MatinsError
from matins.model.job import DEFAULT_POOL
from matins.model.queues import DELIVERIES, run_queue
from matins.model.values import check_pool

if TYPE_CHECKING:
    from matins.backend import Backend

Concurrency = Annotated[
    int | None, typer.Option("--concurrency", "-c", min=1, max=10_000, help="Default: from the settings.")
]


def demo() -> None:
    """See a result survive an outage, in a throwaway home.

    matins demo
    """
    from matins.local.demo import run_demo

    run_demo(console())


def up(
    web: Annotated[bool, typer.Option("--web/--no-web", help="Serve the dashboard and the API too.")] = True,
) -> None:
    """Run every role on this machine, in the foreground. Ctrl-C lets runs finish, then stops.

    matins up
    """
    from matins.local.supervisor import Supervisor

    Supervisor(role_backend("up"), web=web).run()


def down() -> None:
    """Stop `matins up` and the embedded store. Jobs and results are kept.

    matins down
    """
    from matins.local.lock import UpLock
    from matins.settings.load import home_folder
    from matins.store.embedded import EmbeddedStore

    # The settings are not read, so that a mistake in them cannot keep anything running.
    home = home_folder()
    waiting = partial(tell, "Waiting for runs to finish. Any that outlast the grace period are handed back.")
    stopped = {
        "the roles": UpLock(home).stop_holder(waiting),
        "the embedded store": EmbeddedStore(home).stop(),
    }
    which = " and ".join(name for name, was_running in stopped.items() if was_running)
    say(f"Stopped {which}." if which else "Nothing was running.")


def beat() -> None:
    """Run a beat, which fires due jobs and recovers lost work. Run two, and either may die.

    matins beat
    """
    from matins.beat.loop import run_beat

    run_beat(role_backend("beat"))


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
        queues = [
            run_queue(check_pool(pool.strip()))
            for each in pools or [DEFAULT_POOL]
            for pool in each.split(",")
        ]
    except ValueError as error:
        raise InputError(f"--pool: {error}.") from None
    backend = role_backend("worker")
    _consume(backend, "worker", queues, concurrency or backend.settings.worker.concurrency)


def deliver(concurrency: Concurrency = None) -> None:
    """Run a delivery process, which sends results and retries them.

    matins deliver
    """
    import matins.adapters.transport  # noqa: F401 - loaded now, and not during the first send

    backend = role_backend("deliver")
    _consume(backend, "deliver", [DELIVERIES], concurrency or backend.settings.delivery.concurrency)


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
    role_backend("flower").start_store()
    command = [sys.executable, "-P", "-m", "celery", "-A", "matins.celery:app", "flower"]
    os.execv(sys.executable, [*command, f"--port={port}", f"--address={address}", *context.args])


def role_backend(role: str) -> "Backend":
    from matins.backend import Backend
    from matins.logs import configure_logs

    backend = Backend.load()
    configure_logs(backend.settings, role)
    return backend


def _consume(backend: "Backend", role: str, queues: list[str], concurrency: int) -> None:
    from matins.celery import _build
    from matins.roles.consuming import consume

    raise typer.Exit(consume(_build(backend), backend, role, queues, concurrency))
