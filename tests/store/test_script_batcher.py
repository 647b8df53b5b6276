import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import exceptions

from matins.store.connection_cache import Call, ConnectionCache
from matins.store.script_batcher import ScriptBatcher
from tests.support.waiting import until

ECHO = "if ARGV[1] == 'bad' then return redis.error_reply('refused') end return ARGV[1]"


class Held(ConnectionCache):
    """The first round trip waits, so that the other calls gather behind it."""

    def __init__(self, redis):
        super().__init__(redis)
        self.sizes, self.go = [], threading.Event()

    def evaluate_all(self, calls):
        self.sizes.append(len(calls))
        assert self.go.wait(30)
        return super().evaluate_all(calls)


@pytest.fixture
def gathered(own_redis):
    connections = Held(own_redis.client)
    batch, script = ScriptBatcher(connections), own_redis.client.register_script(ECHO)
    with ThreadPoolExecutor(100) as threads:

        def gather(words):
            futures = [threads.submit(batch.evaluate, Call(script, [word])) for word in words]
            until(lambda: len(batch._waiters) == len(words))
            return futures

        yield gather, connections
        connections.go.set()


def test_waiting_calls_share_round_trips_and_each_gets_its_own_answer(gathered):
    gather, connections = gathered
    words = [b"bad" if n == 40 else b"%d" % n for n in range(100)]
    futures = gather(words)
    connections.go.set()
    with pytest.raises(exceptions.ResponseError, match="refused"):
        futures.pop(40).result(30)
    assert [each.result(30) for each in futures] == [word for word in words if word != b"bad"]
    assert (sum(connections.sizes), len(connections.sizes) <= 3) == (100, True)


def test_an_outage_reaches_every_caller_and_the_next_call_starts_afresh(gathered, own_redis):
    gather, connections = gathered
    futures = gather([b"x"] * 80)
    own_redis.kill()
    connections.go.set()
    assert all(isinstance(each.exception(30), exceptions.ConnectionError) for each in futures)
    own_redis.start()
    connections.go.clear()
    [later] = gather([b"again"])
    connections.go.set()
    assert later.result(30) == b"again"
