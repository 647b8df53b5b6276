from collections import Counter

import pytest
from kombu import Connection, Queue

from matins.broker.intake import Intake
from matins.broker.transport import transport_options


class Taker:
    def __init__(self, url, slots, queues=("a",)):
        self.connection, self.taken = Connection(url, transport_options=transport_options(url, "ns")), []
        self.channel = self.connection.default_channel
        Intake(self.channel, lambda: slots - len(self.taken))
        self.consumer = self.connection.Consumer(list(map(Queue, queues)), on_message=self._note)
        self.consumer.consume()

    def _note(self, message):
        self.taken.append(message.decode())
        message.ack()

    def turn(self):
        before = len(self.taken)
        self.connection.drain_events(timeout=30)
        return len(self.taken) - before


@pytest.fixture
def publish(own_redis):
    with Connection(own_redis.url, transport_options=transport_options(own_redis.url, "ns")) as connection:
        yield lambda queue, bodies: [
            connection.Producer().publish(each, routing_key=queue) for each in bodies
        ]


def test_it_starts_from_one_keeps_the_order_and_takes_no_more_than_there_are_slots(own_redis, publish):
    publish("a", range(50))
    taker = Taker(own_redis.url, slots=20)
    with taker.connection:
        assert [taker.turn() for _ in range(5)] == [1, 2, 4, 8, 5]
    assert (taker.taken, own_redis.client.llen("ns:a")) == (list(range(20)), 30)


def test_a_backlog_in_one_pool_does_not_starve_another(own_redis, publish):
    for queue in "ab":
        publish(queue, queue * 50)
    taker = Taker(own_redis.url, slots=100, queues="ab")
    with taker.connection:
        for _ in range(4):
            taker.turn()
    assert sorted(Counter(taker.taken).values()) == [1 + 4, 2 + 8]


def test_what_arrives_as_the_worker_stops_goes_back_to_the_front(own_redis, publish):
    publish("a", range(5))
    taker = Taker(own_redis.url, slots=20)
    with taker.connection:
        taker.turn()
        taker.connection.transport.cycle.on_poll_start()  # it has asked for more, and not read the answer
        taker.consumer.cancel()
    successor = Taker(own_redis.url, slots=20)
    with successor.connection:
        while own_redis.client.llen("ns:a"):
            successor.turn()
    assert (taker.taken, successor.taken) == ([0], [1, 2, 3, 4])


def test_rubbish_in_the_queue_takes_no_message_with_it(own_redis, publish):
    for number, rubbish in enumerate(["not json", "[]", '{"properties": 1}', b"\xff"]):
        own_redis.client.lpush("ns:a", rubbish)
        publish("a", [number])
    taker = Taker(own_redis.url, slots=20)
    with taker.connection:
        while len(taker.taken) < 4:
            taker.turn()
    assert taker.taken == [0, 1, 2, 3]


def test_a_broker_that_cannot_give_several_gives_one_at_a_time(own_redis, publish):
    own_redis.kill()
    own_redis.start("--rename-command", "BLMPOP", "")
    publish("a", range(3))
    taker = Taker(own_redis.url, slots=20)
    with taker.connection:
        assert [taker.turn() for _ in range(3)] == [1, 1, 1]
