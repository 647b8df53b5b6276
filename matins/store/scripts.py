"""Runs the Lua scripts.

Each is one transition. It checks first and writes last, since Redis rolls nothing back; it does a bounded
amount of work; and it is safe to repeat after a lost reply. `shared/prelude.lua` has the calling convention.
"""

import json
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from redis import Redis
from redis.commands.core import Script

from matins.errors import MatinsError, StoreUnavailableError
from matins.store.connection import translated
from matins.store.convoy import Convoy
from matins.store.hot import Call, HotConnections
from matins.store.keys import BUCKETS, FORMAT, RESTORING, Keys

_FREEZE_PATIENCE = 2.0  # seconds: most backups are over by then, and nobody need hear of them
_REPLICA_PATIENCE = 1000  # milliseconds
# A failover may undo these at no cost, or nothing acts on them before a claim, so they wait for no replica.
_HOUSEKEEPING = {
    *("now", "due_jobs", "expired_leases", "survey_queues", "announce_role", "renew_leases", "append_output"),
    *("fire_jobs", "release_due", "confirm_messages", "republish_messages"),
    *("prune_runs", "take_pace", "rest_pace", "page_index", "recent_runs"),
}
# A busy process makes these from all its threads at once.
_CROWDED = {"claim_run", "finish_run", "claim_lane", "settle_lane"}
_NESTED = (dict, list)
_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_FOLDER = Path(__file__).with_name("lua")
_INCLUDE = re.compile(r"^--@include (\w+)\n", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Dispatch:
    """A message that a transition owes a separate broker. If it is never published, a beat notices."""

    queue: str
    id: str  # a run's, or a lane's
    envelope: bytes
    urgent: bool  # it goes to the front of its queue


@cache
def _source(name: str) -> str:
    included: set[str] = set()

    def fragment(match: re.Match[str]) -> str:
        if match[1] in included:
            return ""
        included.add(match[1])
        return _INCLUDE.sub(fragment, (_FOLDER / "shared" / f"{match[1]}.lua").read_text())

    return _INCLUDE.sub(fragment, "--@include prelude\n" + (_FOLDER / f"{name}.lua").read_text())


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
        limits: dict[str, int],
        publish: Callable[[list[Dispatch]], None] | None,
        clock: Callable[[], int] | None,
        replicas: int,
    ) -> None:
        self.redis, self.url, self.keys = redis, url, keys
        self._publish, self._clock, self._replicas = publish, clock, replicas
        self._constants = {
            "FORMAT": str(FORMAT),
            "IS_BROKER": publish is None,
            "BUCKETS": " ".join(map(str, BUCKETS)),
            **limits,
        }
        self._hot = HotConnections(redis)
        self._convoy = Convoy(self._hot)
        self._loaded: dict[str, Script] = {}

    def call(self, name: str, blobs: Sequence[bytes] = (), /, **arguments: Any) -> Any:
        """Run a script, publish the messages that it made, and return its answer."""
        now = b"%d" % self._clock() if self._clock else b""
        encoded = encode(arguments)
        deadline = time.monotonic() + _FREEZE_PATIENCE
        while (reply := self._run(name, [now, encoded, *blobs])) == b"frozen" and time.monotonic() < deadline:
            time.sleep(0.02)
        if reply == b"frozen":
            raise StoreUnavailableError("The store is being backed up or restored. Try again in a moment.")
        if reply == RESTORING.encode():
            raise StoreUnavailableError("A restore of this store broke off. Run `matins restore` again.")
        if isinstance(reply, bytes):
            raise MatinsError(
                f"The store has format {reply.decode(errors='replace')[:20]}, and this Matins reads format "
                f"{FORMAT}. Nothing was changed. Upgrade Matins; or if the store is the older, migrate it with "
                "`matins backup FILE` and `matins restore FILE --replace`."
            )
        answer, messages = reply
        if messages and self._publish:
            self._publish(
                [
                    Dispatch(q.decode(), id.decode(), envelope, bool(urgent))
                    for q, id, envelope, urgent in messages
                ]
            )
        return answer

    def _run(self, name: str, arguments: list[bytes]) -> Any:
        with translated(self.url):
            if not self._replicas or name in _HOUSEKEEPING:
                way = self._convoy if name in _CROWDED else self._hot
                return way.evaluate(Call(self._script(name), arguments))
            # WAIT covers only its connection's writes, and a repeated script makes none. The message is one.
            pipeline: Any = self.redis.pipeline(transaction=False)
            self._script(name)(args=arguments, client=pipeline)
            reply, _, copies = (
                pipeline.publish(self.keys.fence, "").wait(self._replicas, _REPLICA_PATIENCE).execute()
            )
        if copies < self._replicas:
            raise StoreUnavailableError(
                f"The primary took the change, but only {copies} of {self._replicas} replicas have it, so a failover "
                "could undo it. Look before you repeat it, and bring the replicas back or lower store.replicas."
            )
        return reply

    def _script(self, name: str) -> Script:
        if name not in self._loaded:
            source = _source(name)
            used = set(re.findall(r"\bK\.(\w+)", source))
            names = ", ".join(f"{key} = {json.dumps(getattr(self.keys, key))}" for key in sorted(used))
            constants = " ".join(f"local {key} = {json.dumps(each)}" for key, each in self._constants.items())
            self._loaded[name] = self.redis.register_script(f"local K = {{{names}}} {constants}\n{source}")
        return self._loaded[name]
