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
from matins.store.keys import FORMAT, RESTORING, Keys

_FREEZE_PATIENCE = 2.0  # seconds: most backups are over by then, and nobody need hear of them
_FOLDER = Path(__file__).with_name("lua")
_INCLUDE = re.compile(r"^--@include (\w+)\n", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Dispatch:
    """A message that a transition owes the broker. If it is never published, a beat notices."""

    queue: str
    id: str  # a run's, or a lane's
    title: str
    stamp: int  # the store's time before the publish


@cache
def _source(name: str) -> str:
    included: set[str] = set()

    def fragment(match: re.Match[str]) -> str:
        if match[1] in included:
            return ""
        included.add(match[1])
        return _INCLUDE.sub(fragment, (_FOLDER / "shared" / f"{match[1]}.lua").read_text())

    return _INCLUDE.sub(fragment, "--@include prelude\n" + (_FOLDER / f"{name}.lua").read_text())


def _without_nulls(value: Any) -> Any:
    # cjson's null is truthy, so a missing value is left out instead.
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


class Scripts:
    def __init__(
        self,
        redis: Redis,
        url: str,
        keys: Keys,
        limits: dict[str, int],
        publish: Callable[[list[Dispatch]], None],
        clock: Callable[[], int] | None,
    ) -> None:
        self.redis, self.url, self.keys = redis, url, keys
        self._publish, self._clock = publish, clock
        self._constants = {"FORMAT": str(FORMAT), **limits}
        self._loaded: dict[str, Script] = {}

    def call(self, name: str, blobs: Sequence[bytes] = (), /, **arguments: Any) -> Any:
        """Run a script, publish the messages that it made, and return its answer."""
        now = self._clock() if self._clock else ""
        encoded = json.dumps(_without_nulls(arguments), ensure_ascii=False).encode(errors="replace")
        deadline = time.monotonic() + _FREEZE_PATIENCE
        with translated(self.url):
            while (
                reply := self._script(name)(args=[now, encoded, *blobs])
            ) == b"frozen" and time.monotonic() < deadline:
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
        stamp, answer, messages = reply
        if messages:
            self._publish(
                [Dispatch(q.decode(), id.decode(), title.decode(), stamp) for q, id, title in messages]
            )
        return answer

    def _script(self, name: str) -> Script:
        if name not in self._loaded:
            source = _source(name)
            used = set(re.findall(r"\bK\.(\w+)", source))
            names = ", ".join(f"{key} = {json.dumps(getattr(self.keys, key))}" for key in sorted(used))
            constants = " ".join(f"local {key} = {json.dumps(each)}" for key, each in self._constants.items())
            self._loaded[name] = self.redis.register_script(f"local K = {{{names}}} {constants}\n{source}")
        return self._loaded[name]
