"""The real sender, with a stand-in for the platform."""

import threading
from concurrent.futures import Future
from queue import SimpleQueue
from unittest import mock

from matins.delivery.platforms.base import Adapter
from matins.delivery.platforms.errors import PermanentError, TransientError, UnknownOutcomeError, WaitError

_FAILURES = {"transient": TransientError, "permanent": PermanentError, "unknown": UnknownOutcomeError}


def reply(outcome, answer=None, wait=None):
    """What an adapter does when its platform answers in this way."""
    answer = f"it was {outcome}" if answer is None else answer
    if outcome == "sent":
        return answer
    raise WaitError(answer, (wait or 0) / 1000) if outcome == "wait" else _FAILURES[outcome](answer)


class StandIn(Adapter):
    """Every platform's adapter, and the registry that finds it. `on_send` takes each request."""

    def __init__(self, settings, on_send):
        super().__init__(settings)
        self.timeout = 3600  # the test says when a send ends
        self._on_send = on_send

    def get(self, platform):
        return self

    def target(self, address):
        raise NotImplementedError("Targets are read by the real adapters.")

    def send(self, request):
        return self._on_send(request)


class _Killed(BaseException):
    """Passes the sender's handlers, as the end of its process would."""


class HeldSend:
    """A sender that serves one message in a thread, and waits for the platform until `answer` or `kill`."""

    def __init__(self, build_sender, entries, message):
        self._replies, self._served, self._paused = SimpleQueue(), Future(), threading.Event()
        claims, claim = [], entries.claim

        def watched_claim(*arguments, **options):
            claims.append(claim(*arguments, **options))
            return claims[-1]

        with mock.patch.object(entries, "claim", watched_claim):
            sender = build_sender(self._wait_for_reply)
            threading.Thread(target=self._serve, args=(sender, message), daemon=True).start()
            self._paused.wait()
        if self._served.done():
            self._served.result()  # raises what the sender raised
        self.claimed = None if self._served.done() else claims[-1]

    def answer(self, outcome, answer, wait):
        """The entry's new state, or None if the lane was taken back."""
        self._replies.put((outcome, answer, wait))
        return self._served.result()

    def kill(self):
        self._replies.put(None)
        self._served.exception()

    def _serve(self, sender, message):
        try:
            self._served.set_result(sender.serve(message.id, message.stamp))
        except BaseException as error:
            self._served.set_exception(error)
        self._paused.set()

    def _wait_for_reply(self, request):
        self._paused.set()
        if (wanted := self._replies.get()) is None:
            raise _Killed
        return reply(*wanted)
