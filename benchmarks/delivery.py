"""Whether a sick destination slows a healthy one."""

import time

from benchmarks.core import HERE, spread
from tests.support.http_server import HANG, Receiver, Response
from tests.support.waiting import until


def isolation(stack):
    """1,000 entries, each in a lane of its own, wait on a host that never answers."""
    stack.up()
    quick = {"schedule": "@yearly", "call": "jobs:clock", "inline": True, "workdir": HERE}
    with Receiver() as sick, Receiver() as healthy:
        sick.answer = lambda request: HANG
        for job in stack.client.add_many(
            [{**quick, "deliver": f"{sick.target}/{n % 20}"} for n in range(1000)]
        ):
            stack.client.run(job)
        until(lambda: stack.client.status().counts.undelivered == 1000, 120)

        delays = []

        def note(request):
            delays.append((time.time() - float(request.json["data"]["content"])) * 1000)
            return Response()

        healthy.answer = note
        stack.client.add(
            **quick | {"schedule": "every 1s"}, deliver=healthy.target, wrap_response=False, repeat=40
        )
        until(lambda: len(delays) == 40, 90)  # past the first round of timeouts
        yield f"from a healthy job's end to its receiver: {spread(delays, 'ms')}"
