"""Whether trouble in one place holds up a result or a retry in another."""

import time

from benchmarks.core import HERE, spread
from benchmarks.race import Race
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


def _retries_in_a_burst(trial, count=30_000):
    """A failed run and a failed send each fall due again 1.5 s into a burst, while the beat is still firing it."""
    trial.configure(policy__retry_backoff="4s", delivery__ladder="4s")
    trial.start("beat", "worker", "deliver")
    instant, client, tries = trial.burst(count), trial.client, []

    def fail_once(request):
        tries.append(time.time())
        return Response(200 if len(tries) > 1 else 500)

    with Receiver() as receiver:
        receiver.answer = fail_once
        sender = client.add("manual", call="benchmarks.jobs:clock", inline=True, deliver=receiver.target)
        failing = client.add("manual", command="false", retries=1)
        assert time.time() < instant - 2.5, "setting up took longer than its allowance"
        time.sleep(instant - 2.5 - time.time())
        _, run = client.run(sender), client.run(failing)
        run_due = until(lambda: client.get_run(run.id).retry_at)
        send_due = until(lambda: next((each.next_retry_at for each in client.deliveries(sender)), None))
        rerun = client.wait(run)
        until(lambda: len(tries) == 2)
    assert rerun.attempt == 2
    return {
        "ms late, the run": (rerun.started_at - run_due).total_seconds() * 1000,
        "ms late, the send": (tries[1] - send_due.timestamp()) * 1000,
        "runs still waiting": trial.redis.llen("matins:runs"),
    }


retries = Race.of_our_own({"in a burst of 30,000": _retries_in_a_burst})
