"""The client for asyncio. Each method is `Matins`' own, run in a thread, so the two cannot drift apart."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from matins.client import Matins
from matins.client.runs import pauses
from matins.core.model.run import Output, Run

_P = ParamSpec("_P")
_T = TypeVar("_T")


@cache
def _threads() -> ThreadPoolExecutor:
    """Not the loop's own, which a store that is down would use up."""
    return ThreadPoolExecutor(32, "matins")


os.register_at_fork(after_in_child=_threads.cache_clear)


async def _in_thread(call: Callable[[], _T]) -> _T:
    return await asyncio.get_running_loop().run_in_executor(_threads(), copy_context().run, call)


def _awaited(
    method: Callable[Concatenate[Matins, _P], _T],
) -> Callable[Concatenate["AsyncMatins", _P], Coroutine[Any, Any, _T]]:
    @wraps(method)
    async def call(self: "AsyncMatins", /, *arguments: _P.args, **options: _P.kwargs) -> _T:
        waits = options.get("wait") and method.__name__ in ("run", "enqueue", "retry", "reply")
        if waits:  # here, so that it holds no thread and can be cancelled
            options["wait"] = False
        result: Any = await _in_thread(lambda: method(self._client(), *arguments, **options))
        return await self.wait(result.id) if waits else result  # type: ignore[return-value]

    return call


async def _each(pieces: Iterator[_T]) -> AsyncIterator[_T]:
    while (piece := await _in_thread(partial(next, pieces, None))) is not None:
        yield piece


class AsyncMatins:
    """As `Matins`, with each method awaited. It never blocks the event loop, and can serve several."""

    def __init__(
        self, *, redis_url: str | None = None, namespace: str | None = None, broker_url: str | None = None
    ) -> None:
        # Made on first use, in a thread, since it reads the settings file.
        self._client = cache(partial(Matins, redis_url=redis_url, namespace=namespace, broker_url=broker_url))

    add = _awaited(Matins.add)
    add_many = _awaited(Matins.add_many)
    jobs = _awaited(Matins.jobs)
    job = _awaited(Matins.job)
    edit = _awaited(Matins.edit)
    pause = _awaited(Matins.pause)
    resume = _awaited(Matins.resume)
    remove = _awaited(Matins.remove)
    clone = _awaited(Matins.clone)
    pause_many = _awaited(Matins.pause_many)
    resume_many = _awaited(Matins.resume_many)
    remove_many = _awaited(Matins.remove_many)
    groups = _awaited(Matins.groups)
    set_group = _awaited(Matins.set_group)
    remove_group = _awaited(Matins.remove_group)
    tenants = _awaited(Matins.tenants)
    set_tenant = _awaited(Matins.set_tenant)
    remove_tenant = _awaited(Matins.remove_tenant)
    audit = _awaited(Matins.audit)
    enqueue = _awaited(Matins.enqueue)
    run = _awaited(Matins.run)
    backfill = _awaited(Matins.backfill)
    runs = _awaited(Matins.runs)
    get_run = _awaited(Matins.get_run)
    cancel = _awaited(Matins.cancel)
    output = _awaited(Matins.output)
    steps = _awaited(Matins.steps)
    retry = _awaited(Matins.retry)
    questions = _awaited(Matins.questions)
    answer = _awaited(Matins.answer)
    approve = _awaited(Matins.approve)
    reject = _awaited(Matins.reject)
    reply = _awaited(Matins.reply)
    files = _awaited(Matins.files)
    stats = _awaited(Matins.stats)
    deliveries = _awaited(Matins.deliveries)
    redeliver = _awaited(Matins.redeliver)
    redeliver_dead = _awaited(Matins.redeliver_dead)
    discard = _awaited(Matins.discard)
    discard_dead = _awaited(Matins.discard_dead)
    inbox = _awaited(Matins.inbox)
    acknowledge = _awaited(Matins.acknowledge)
    send = _awaited(Matins.send)
    incidents = _awaited(Matins.incidents)
    acknowledge_incident = _awaited(Matins.acknowledge_incident)
    ping_url = _awaited(Matins.ping_url)
    status = _awaited(Matins.status)
    doctor = _awaited(Matins.doctor)
    backup = _awaited(Matins.backup)
    restore = _awaited(Matins.restore)
    close = _awaited(Matins.close)

    async def wait(self, run_id: str, *, timeout: float | None = None) -> Run:
        """The run once it has finished, or as it stands after `timeout` seconds."""
        for pause in pauses(timeout):
            run = await _in_thread(lambda: self._client().wait(run_id, timeout=0))
            if run.finished or self._client()._do_the_work:
                break
            await asyncio.sleep(pause)
        return run

    async def follow(self, run_id: str) -> AsyncIterator[Output]:
        """What a run prints, in pieces as it comes, until the run ends."""
        async for _, new in _each(await _in_thread(lambda: self._client()._watch_output(run_id))):
            if new:
                yield new

    async def read_file(self, run_id: str, name: str) -> AsyncIterator[bytes]:
        """One of a run's files, in pieces."""
        async for piece in _each(await _in_thread(lambda: self._client().read_file(run_id, name))):
            yield piece

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
