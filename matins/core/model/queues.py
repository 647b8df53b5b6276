"""The names of the broker's queues."""

from matins.core.model.job import DEFAULT_POOL

DELIVERIES = "deliveries"
RUNS = "runs"


def run_queue(pool: str) -> str:
    return RUNS if pool == DEFAULT_POOL else f"{RUNS}.{pool}"


def pool_of(queue: str) -> str:
    return queue.partition(".")[2] or DEFAULT_POOL


def worker_command(pool: str) -> str:
    """What to type for a worker that serves the pool."""
    return "matins worker" if pool == DEFAULT_POOL else f"matins worker --pool {pool}"
