"""The names of the broker's queues."""

from matins.model.job import DEFAULT_POOL

DELIVERIES = "deliveries"
RUNS = "runs"


def run_queue(pool: str) -> str:
    return RUNS if pool == DEFAULT_POOL else f"{RUNS}.{pool}"


def pool_of(queue: str) -> str:
    return queue.partition(".")[2] or DEFAULT_POOL
