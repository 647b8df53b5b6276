from collections import Counter
from contextlib import contextmanager

import pytest
from kombu import Connection, Queue

from matins.celery import intake
from matins.celery.intake import Intake
from matins.celery.transport import transport_options
from matins.store.broker import Broker


class Taker:
    def __init__(self, server, slots, queues):
        self.connection = Connection(server.url, transport_options=transport_options(server.url, "ns"))
        self.taken, self.stop_at = [], None
        on_message = Intake(
            Broker(server.client, "ns"), self._note, lambda: slots - len(self.taken)
        ).on_message
        self.connection.Consumer(list(map(Queue, queues)), on_message=on_message).consume()

    def _note(self, message):
        self.taken.append(message.decode())
        message.ack()
        if self.taken[-1] == self.stop_at:
            raise SystemExit

    def turn(self):
        before = len(self.taken)
        self.connection.drain_events(timeout=30)
        return len(self.taken) - before


@pytest.fixture
def taking(own_redis, monkeypatch):
    monkeypatch.setattr(intake, "_QUICK", 600)  # however slow this machine is

    @contextmanager
    def start(slots, queues="a"):
        taker = Taker(own_redis, slots, queues)
        with taker.connection:
            yield taker

    return start


@pytest.fixture
def publish(own_redis):
    with Connection(own_redis.url, transport_options=transport_options(own_redis.url, "ns")) as connection:
        yield lambda queue, bodies: [
            connection.Producer().publish(each, routing_key=queue) for each in bodies
        ]


def test_it_starts_from_one_keeps_the_order_and_takes_no_more_than_there_are_slots(
    own_redis, publish, taking
):
    publish("a", range(50))
    with taking(slots=20) as taker:
        assert [taker.turn() for _ in range(5)] == [1, 2, 4, 8, 5]
    assert (taker.taken, own_redis.client.llen("ns:a")) == (list(range(20)), 30)


def test_messages_that_come_slowly_are_taken_one_by_one(publish, taking, monkeypatch):
    monkeypatch.setattr(intake, "_QUICK", 0)
    publish("a", range(5))
    with taking(slots=20) as taker:
        assert [taker.turn() for _ in range(3)] == [1, 1, 1]


def test_a_backlog_in_one_pool_does_not_starve_another(publish, taking):
    for queue in "ab":
        publish(queue, queue * 50)
    with taking(slots=100, queues="ab") as taker:
        for _ in range(5):
            taker.turn()
    assert min(Counter(taker.taken)[queue] for queue in "ab") >= 10


def test_what_was_taken_as_the_worker_stops_goes_back_to_the_front(publish, taking):
    publish("a", range(10))
    with taking(slots=20) as taker:
        taker.stop_at = 4
        assert [taker.turn(), taker.turn()] == [1, 2]
        with pytest.raises(SystemExit):
            taker.turn()
    with taking(slots=20) as following:
        while len(following.taken) < 5:
            following.turn()
    assert taker.taken + following.taken == list(range(10))


def test_rubbish_in_a_batch_takes_no_message_with_it(own_redis, publish, taking):
    publish("a", range(8))
    own_redis.client.lpush("ns:a", "not json", "[]", '{"properties": 1}', b"\xff")
    publish("a", range(8, 11))
    with taking(slots=50) as taker:
        while len(taker.taken) < 11:
            taker.turn()
    assert taker.taken == list(range(11))
