import asyncio
import threading
from importlib.metadata import EntryPoint
from types import SimpleNamespace

import pytest

from matins import InputError, context
from matins.plugins import PermanentError, WaitError


@pytest.fixture
def attempt(world):
    def attempt(send):
        world.configure(delivery={"timeout": "500ms"})
        entry_point = SimpleNamespace(
            name="pager", load=lambda: type("Pager", (), {"send": staticmethod(send)})
        )
        world.services.adapters._plugins = {"pager": entry_point}
        world.result(world.add("@yearly", deliver="pager:ops:7", wrap_response=False), "hello")
        world.deliver()
        return world.entries()[0].attempts[0].outcome

    return attempt


@pytest.mark.parametrize("is_async", [False, True])
def test_it_gets_the_chat_the_content_the_metadata_and_the_runs_context(world, attempt, is_async):
    seen = []

    def send(chat_id, content, metadata):
        seen.extend(
            [
                chat_id,
                content,
                metadata["thread_id"],
                metadata["cron"]["run_id"],
                context.get("MATINS_RUN_ID"),
            ]
        )

    async def send_later(*arguments):
        await asyncio.sleep(0)
        send(*arguments)

    assert attempt(send_later if is_async else send) == "sent"
    assert seen == ["ops", "hello", "7", *[world.client.runs()[0].id] * 2]


@pytest.mark.parametrize(
    ("behaviour", "outcome"),
    [
        (False, "transient"),
        (SimpleNamespace(success=False, error="down"), "transient"),
        (ConnectionError(), "transient"),
        (SystemExit(), "transient"),
        (TimeoutError(), "unknown"),
        (PermanentError("no"), "permanent"),
        (WaitError("later", 5), "wait"),
    ],
)
def test_how_it_fails(attempt, behaviour, outcome):
    def send(*_):
        if isinstance(behaviour, BaseException):
            raise behaviour
        return behaviour

    assert attempt(send) == outcome


def test_one_that_hangs_does_not_hold_its_lane(attempt):
    release = threading.Event()
    assert attempt(lambda *_: release.wait(60)) == "unknown"
    release.set()


def test_one_that_cannot_be_loaded_is_named_and_breaks_no_other_target(world, receiver):
    world.services.adapters._plugins = {"pager": EntryPoint("pager", "gone:Pager", "matins.adapters")}
    with pytest.raises(InputError, match="gone:Pager cannot be loaded"):
        world.add(deliver="pager:ops")
    assert world.add(deliver=receiver.target).notices == []
