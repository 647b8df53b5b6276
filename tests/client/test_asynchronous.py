"""The async client, and both clients across a fork."""

import asyncio
import inspect
import signal
import subprocess
import sys

import pytest

import matins
from matins import AsyncMatins, InputError, Matins


def test_it_has_the_same_methods():
    def methods(client):
        names = (name for name in dir(client) if not name.startswith("_"))
        return {name: list(inspect.signature(getattr(client, name)).parameters) for name in names}

    assert methods(AsyncMatins) == methods(Matins)


def test_it_adds_runs_follows_and_keeps_the_callers_context(stack):
    async def use():
        async with AsyncMatins() as client:
            with matins.context.origin("api_server", "chat"):
                job = await client.add("manual", command='echo 1 > "$MATINS_FILES/a"; echo Hi')
            runs = await asyncio.gather(*(client.run(job.id, wait=True, key="k") for _ in range(50)))
            [id] = {run.id for run in runs}
            said = [each.output async for each in client.follow(id)]
            return job.origin.chat_id, runs[0].state, said, [each async for each in client.read_file(id, "a")]

    stack.start("worker")
    assert asyncio.run(use()) == ("chat", "ok", ["Hi\n"], [b"1\n"])


def test_the_loop_goes_on_while_the_store_is_silent(own_redis):
    async def use():
        client = AsyncMatins(redis_url=own_redis.url, namespace="shop")
        await client.add("manual", command="true")
        own_redis.process.send_signal(signal.SIGSTOP)
        jobs = asyncio.ensure_future(client.jobs())
        await asyncio.wait([jobs], timeout=0.05)
        own_redis.process.send_signal(signal.SIGCONT)
        return jobs.done(), len(await jobs)

    assert asyncio.run(use()) == (False, 1)
    assert own_redis.client.exists("shop:jobs")


def test_a_wrong_place_is_refused():
    with pytest.raises(InputError, match="redis_url"):
        Matins(redis_url="http://host")


FORKING = """
import asyncio, os, sys, threading
from matins import AsyncMatins, Matins
client, other = Matins(redis_url=sys.argv[1]), AsyncMatins(redis_url=sys.argv[1])
asyncio.run(other.enqueue("json:dumps", key="busy"))
def busy():
    while True: client.enqueue("json:dumps", key="busy")
threading.Thread(target=busy, daemon=True).start()
for _ in range(8):
    if not os.fork():
        ids = {client.enqueue("json:dumps", key=f"k{n}").id for n in range(50)}
        ids.add(asyncio.run(other.enqueue("json:dumps", key="k0")).id)
        os._exit(len(ids))
print([os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(8)], len(client.runs()))
"""


@pytest.mark.slow
def test_after_a_fork_the_same_key_from_many_processes_gives_one_run(own_redis):
    printed = subprocess.check_output([sys.executable, "-c", FORKING, own_redis.url], text=True, timeout=40)
    assert printed == f"{[50] * 8} 51\n"
