"""Runs the Lua scripts.

Each is one transition. It checks first and writes last, since Redis rolls nothing back; it does a bounded
amount of work; and it is safe to repeat after a lost reply. `shared/prelude.lua` has the calling convention.

A script's header may have these lines:
    --@include NAME       a fragment from `shared/`, once; inside a block, it costs nothing unless that runs
    --@no-replica-wait    a failover may undo it at no cost, or nothing acts on it before a claim
    --@batched            a busy process calls it from all its threads at once, so they share round trips
    --@audited            it includes `audit`, and is told who its caller is
    --@any-format         it skips the check of the store's format
"""

import json
import threading
import time
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from redis import Redis
from redis.commands.core import Script

from matins.core.actor import current_actor
from matins.core.errors import MatinsError, StoreUnavailableError
from matins.core.model.run import FINAL_STATES
from matins.core.model.status import BUCKETS
from matins.store.connection import translated
from matins.store.connection_cache import Call, ConnectionCache, Meanwhile
from matins.store.keys import FORMAT, MIGRATING, OLDEST_READER, RESTORING, Keys
from matins.store.script_batcher import ScriptBatcher
from matins.store.script_text import for_redis, with_fragments

_FREEZE_WAIT = 2.0  # seconds: most backups are over by then, and nobody need hear of them
_REPLICA_WAIT = 1000  # milliseconds
_NESTED = (dict, list)
_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass(frozen=True, slots=True)
class BrokerMessage:
    """A message that a transition owes a separate broker. If it is never published, a beat notices."""

    queue: str
    id: str  # a run's, or a lane's
    envelope: bytes
    urgent: bool  # it goes to the front of its queue


@dataclass(frozen=True, slots=True)
class _Loaded:
    script: Script
    waits_for_replicas: bool
    batched: bool
    audited: bool


def encode(arguments: dict[str, Any]) -> bytes:
    return _dumps(_without_nulls(arguments)).encode(errors="replace")


def _without_nulls(value: Any) -> Any:
    # cjson's null is truthy, so a missing value is left out instead.
    if type(value) is list:
        return [_without_nulls(each) if type(each) in _NESTED else each for each in value]
    return {
        key: _without_nulls(each) if type(each) in _NESTED else each
        for key, each in value.items()
        if each is not None
    }


class Scripts:
    def __init__(
        self,
        redis: Redis,
        url: str,
        keys: Keys,
        publish: Callable[[list[BrokerMessage]], None] | None,
        clock: Callable[[], int] | None,
        replicas: int,
    ) -> None:
        self.redis, self.url = redis, url
        self.keys = self.all_keys = keys
        self.tenant: str | None = None
        self._publish, self._clock, self._replicas = publish, clock, replicas
        self._constants = (
            f"local FORMAT, OLDEST_READER, IS_BROKER = {FORMAT}, {OLDEST_READER}, {json.dumps(publish is None)} "
            f"local BUCKETS = '{' '.join(map(str, BUCKETS))}' "
            f"local FINAL_STATES = {{{', '.join(f'{state} = true' for state in FINAL_STATES)}}}"
        )
        self._connections = ConnectionCache(redis)
        self._batcher = ScriptBatcher(self._connections)
        self._loaded: dict[str, _Loaded] = {}
        self._loading = threading.Lock()
        self.migrate: Callable[[], None] = lambda: None  # called when a script meets an earlier format

    def within(self, tenant: str) -> "Scripts":
        """For repositories that see only this tenant's records. It shares the connections."""
        view = copy(self)
        view.tenant, view.keys = tenant, self.all_keys.within(tenant)
        return view

    def close(self) -> None:
        self._connections.close()
        self.redis.close()

    def call(
        self, name: str, blobs: Sequence[bytes] = (), meanwhile: Meanwhile = None, /, **arguments: Any
    ) -> Any:
        """Run a script, publish the messages that it made, and return its answer.

        `meanwhile` is work to do while the server runs it. It may be called any number of times, or not at all.
        """
        if self._script(name).audited:
            arguments["actor"] = current_actor()._asdict()
        now = b"%d" % self._clock() if self._clock else b""
        answer, messages = self._accepted(name, [now, encode(arguments), *blobs], meanwhile)
        if messages and self._publish:
            self._publish(
                [
                    BrokerMessage(q.decode(), id.decode(), envelope, bool(urgent))
                    for q, id, envelope, urgent in messages
                ]
            )
        return answer

    def _accepted(self, name: str, arguments: list[bytes], meanwhile: Meanwhile) -> Any:
        """A reply that is text is the prelude's refusal, and nothing was done."""
        deadline = time.monotonic() + _FREEZE_WAIT
        migrated = False
        while isinstance(reply := self._run(self._script(name), arguments, meanwhile), bytes):
            state = reply.decode(errors="replace")[:20]
            if state == "frozen" and time.monotonic() < deadline:
                time.sleep(0.02)
            elif state in (MIGRATING, "empty", *map(str, range(1, FORMAT))) and not migrated:
                self.migrate()
                migrated, deadline = True, time.monotonic() + _FREEZE_WAIT
            else:
                raise _refusal(state)
        return reply

    def _run(self, loaded: _Loaded, arguments: list[bytes], meanwhile: Meanwhile) -> Any:
        with translated(self.url):
            if not (self._replicas and loaded.waits_for_replicas):
                way = self._batcher if loaded.batched else self._connections
                return way.evaluate(Call(loaded.script, arguments, meanwhile))
            # WAIT covers only its connection's writes, and a repeated script makes none. The message is one.
            pipeline: Any = self.redis.pipeline(transaction=False)
            loaded.script(args=arguments, client=pipeline)
            reply, _, copies = (
                pipeline.publish(self.keys.fence, "").wait(self._replicas, _REPLICA_WAIT).execute()
            )
        if copies < self._replicas:
            raise StoreUnavailableError(
                f"The primary took the change, but only {copies} of {self._replicas} replicas have it, so a failover "
                "could undo it. Look before you repeat it, and bring the replicas back or lower store.replicas."
            )
        return reply

    def _script(self, name: str) -> _Loaded:
        if name not in self._loaded:
            with self._loading:  # or each of a worker's threads would put the same script together
                if name not in self._loaded:
                    self._loaded[name] = self._load(name)
        return self._loaded[name]

    def _load(self, name: str) -> _Loaded:
        source = with_fragments(name)
        head = f"{self._constants} local ANY_FORMAT = {json.dumps('--@any-format' in source)}"
        script = self.redis.register_script(f"{head}\n{for_redis(source, self.all_keys)}")
        return _Loaded(
            script, "--@no-replica-wait" not in source, "--@batched" in source, "--@audited" in source
        )


def _refusal(state: str) -> MatinsError:
    if state == "frozen":
        return StoreUnavailableError("The store is being backed up or restored. Try again in a moment.")
    if state == RESTORING:
        return StoreUnavailableError("A restore of this store broke off. Run `matins restore` again.")
    return MatinsError(
        f"The store has format {state}, and this Matins reads formats up to {FORMAT}. "
        "Nothing was changed. Upgrade Matins."
    )
