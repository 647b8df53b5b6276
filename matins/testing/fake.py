"""The store and all the roles, in the test's own thread."""

import asyncio
import json
import sys
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib import import_module
from inspect import iscoroutinefunction
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self
from unittest.mock import patch

from fakeredis import FakeRedis, FakeServer
from pydantic import ValidationError

from matins.beat.alerting import Alerting
from matins.beat.firing import Firing
from matins.beat.questions import Questions
from matins.beat.releasing import Releasing
from matins.beat.resuming import Resuming
from matins.beat.watch import Watch
from matins.client import Matins
from matins.client.base import StandIn, use_stand_in
from matins.client.internal import Client
from matins.client.jobfiles.apply import ApplyPlan
from matins.client.jobfiles.module import as_document
from matins.client.jobfiles.module_main import read
from matins.core.errors import InputError
from matins.core.model.base import explain
from matins.core.model.queues import DELIVERIES
from matins.core.model.run import Result
from matins.core.model.time import DAY, instant, millis, moment, parse_duration
from matins.core.settings import Settings
from matins.core.settings.live import LiveSettings
from matins.core.settings.places import workdir
from matins.delivery.compose import Composer
from matins.delivery.routing import Router
from matins.delivery.sender import Sender
from matins.delivery.signing import SigningSecret
from matins.runs.attempt import Attempt
from matins.services import Services
from matins.store import Store
from matins.store.keys import Keys
from matins.store.lease_renewer import LeaseRenewer
from matins.store.limits import Limits
from matins.testing.platforms import Delivered, RecordingAdapters
from matins.worker.actions import ACTIONS
from matins.worker.actions.call_main import invoke
from matins.worker.actions.inline import call_here
from matins.worker.perform import perform
from matins.worker.worker import Worker

_NAMESPACE = "test"


class FakeMatins(Matins):
    """A client with no server. Inside its `with` block, every other client of this process uses it too.

    Nothing runs until `run_due` or `advance` is called, or a run is waited for.
    """

    def __init__(self, *, now: datetime | str | None = None, **settings: Any) -> None:
        """The keywords are settings, such as `destinations`. The settings file is not read."""
        self.delivered: list[Delivered] = []
        self.outputs: dict[str, str] = {}  # by job name: what a prompt or a task gives
        now = datetime.fromisoformat(now) if isinstance(now, str) else now
        self._clock = instant(now or datetime.now(UTC).replace(microsecond=0))
        self._redis, self._is_working = FakeRedis(server=FakeServer()), False
        self._store = Store(self._redis, "redis://fake", _NAMESPACE, clock=lambda: self._clock)
        self._watch_of_beat = Watch(longest_pause=100_000 * DAY)
        self.configure(**settings)

    def __enter__(self) -> Self:
        _entered.append(self)
        _use_innermost()
        return self

    def __exit__(self, *_: object) -> None:
        _entered.remove(self)
        _use_innermost()

    @property
    def now(self) -> datetime:
        return moment(self._clock)

    def configure(self, **settings: Any) -> None:
        """Use these settings from now on, in place of the earlier ones."""
        settings.setdefault("timezone", "UTC")
        try:
            home = Path(tempfile.gettempdir(), "matins-testing")
            live = LiveSettings(Settings(**settings, home=home))
        except ValidationError as error:
            raise InputError(explain(error, Settings)) from None
        store, adapters = self._store, RecordingAdapters(live, lambda each: self.delivered.append(each))
        router = Router(adapters, live)
        composer = Composer(live, adapters, router)
        services = Services(live, store, SigningSecret(live, store.fleet), adapters, router, composer)
        store.limits.write(Limits.of(live.current))
        self._stand_in = StandIn(services, self.run_due)
        self._wire(*self._stand_in)
        if self in _entered:
            _use_innermost()

        self._actions = ACTIONS | dict.fromkeys(("call", "inline"), _call)
        self._actions |= dict.fromkeys(("prompt", "task"), self._given_output)
        lease = 100_000 * DAY  # since the clock jumps
        renewers = LeaseRenewer(store.leases, "run", lease), LeaseRenewer(store.leases, "lane", lease)
        self._worker = Worker(store, live, router, composer, renewers[0], self._actions, lambda: None)
        self._sender = Sender(store, live, adapters, router, composer, renewers[1])
        self._duties: list[Releasing | Resuming | Questions | Alerting] = [
            Resuming(store),
            Releasing(store, self._finisher),
            Questions(store, live, composer),
            Alerting(store, live, composer, self._watch_of_beat),
        ]

    def apply_module(self, name: str) -> None:
        """Add or update a module's `@job`s, as `matins apply --module` does."""
        if "error" in (found := read(name)):
            raise InputError(found["error"])
        client = Client(self._stand_in.services)
        ApplyPlan(
            client.lookup,
            client.writer,
            client.pages,
            as_document(name, found | {"zone": self._settings.current.timezone}),
            prune=True,
        ).carry_out()

    def advance(self, span: str | timedelta) -> None:
        """Move the clock on. Whatever falls due on the way happens, each at its own time."""
        try:
            end = self._clock + (parse_duration(span) if isinstance(span, str) else millis(span))
        except ValueError as error:
            raise InputError(f"span: {error}") from None
        self.run_due()
        while self._clock < end:
            self._clock = min(self._next_due() or end, end)
            self.run_due()

    def run_due(self) -> None:
        """Run and deliver all that is due now, and all that follows from it."""
        if self._is_working:  # a job's own code is waiting for a run
            return
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            raise InputError(
                "A job cannot run inside an event loop. Write: await asyncio.to_thread(fake.run_due)"
            )
        self._is_working = True
        try:
            while self._fire() | self._take_messages():
                pass
        finally:
            self._is_working = False

    def _fire(self) -> bool:
        firing = Firing(self._store, self._watch_of_beat)
        while firing.run_once() == 0 and self._store.firing.due(1).rows:
            pass
        return any([duty.run_once() == 0 for duty in self._duties])  # noqa: C419 - each must run

    def _take_messages(self) -> bool:
        queues = [each.queue for each in self._store.queues.survey().backlogs]
        messages = [each for queue in queues for each in self._store.broker.take(queue, 1000)]
        for message in messages:
            id, queue, stamp = json.loads(json.loads(message)["body"])[0]
            if queue == DELIVERIES:
                self._sender.serve(id, stamp)
            elif isinstance(attempt := self._worker.claim(id, queue, stamp), Attempt):
                self._worker.finish(attempt, partial(perform, self._actions[attempt.action], attempt))
        return bool(messages)

    def _next_due(self) -> int | None:
        keys = Keys(_NAMESPACE)
        waits = (
            keys.due,
            keys.waiting,
            keys.retries,
            keys.turns,
            keys.holds,
            keys.question_turns,
            keys.lapses,
            keys.waitlists,
            keys.resumes,
        )
        firsts: list[Any] = [
            self._redis.zrangebyscore(key, f"({self._clock}", "+inf", 0, 1, withscores=True) for key in waits
        ]
        return min((int(each[0][1]) for each in firsts if each), default=None)

    def _given_output(self, attempt: Attempt) -> Result:
        attempt.output.write(self.outputs.get(attempt.job.name or "", "").encode())
        return Result("ok")


_entered: list[FakeMatins] = []


def _use_innermost() -> None:
    use_stand_in(_entered[-1]._stand_in if _entered else None)  # noqa: SLF001


def _call(attempt: Attempt) -> Result:
    """Here, so that the test's mocks and its database's transaction hold for the function too."""
    module, _, function = (attempt.job.call or "").partition(":")

    def call() -> bytes:
        with patch.object(sys, "path", [*sys.path, str(workdir(attempt.job))]):
            target = attrgetter(function)(import_module(module))
            # So that Django's ORM stays in this thread.
            if iscoroutinefunction(target) and "asgiref.sync" in sys.modules:
                target = sys.modules["asgiref.sync"].async_to_sync(target)
            return invoke(SimpleNamespace(target=target), "target", attempt.job.args)

    attempt.files.make_folder()
    return call_here(attempt, call)
