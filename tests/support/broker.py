"""A test's view of Celery's queues, which are lists in Redis."""

import json
from collections import namedtuple

import fakeredis

from matins.core.model.queues import DELIVERIES, run_queue

Message = namedtuple("Message", "id queue stamp")


def _opened(envelope):
    return Message(*json.loads(json.loads(envelope)["body"])[0])


class Queue:
    """Reads like a deque, with the next message on the left."""

    def __init__(self, redis, key):
        self._redis, self._key = redis, key

    def __len__(self):
        return self._redis.llen(self._key)

    def __iter__(self):
        return map(_opened, reversed(self._redis.lrange(self._key, 0, -1)))

    def __getitem__(self, index):
        return list(self)[index]

    def __imul__(self, copies):
        envelopes = self._redis.lrange(self._key, 0, -1) * copies
        self.clear()
        if envelopes:
            self._redis.rpush(self._key, *envelopes)
        return self

    def popleft(self):
        return _opened(self._redis.rpop(self._key))

    def pop(self):
        return _opened(self._redis.lpop(self._key))

    def clear(self):
        self._redis.delete(self._key)


class Queues:
    def __init__(self, redis, namespace):
        self._redis, self._prefix = redis, f"{namespace}:"

    def __getitem__(self, name):
        return Queue(self._redis, self._prefix + name)

    def __setitem__(self, name, queue):
        """Only so that `queues[name] *= 2` works; the list has changed already."""

    def redis_keys(self):
        names = (DELIVERIES, run_queue("default"), run_queue("*"))
        return {key for name in names for key in self._redis.keys(self._prefix + name)}

    def clear(self):
        for key in self.redis_keys():
            self._redis.delete(key)


class BrokerView:
    """The queues in the store's Redis or, with none given, on a server of their own, which can be `down`."""

    def __init__(self, namespace, redis=None):
        self._server = None if redis else fakeredis.FakeServer()
        self.redis = redis or fakeredis.FakeRedis(server=self._server)
        self.queues = Queues(self.redis, namespace)

    def depth(self, queue):
        return len(self.queues[queue])

    @property
    def down(self):
        return bool(self._server) and not self._server.connected

    @down.setter
    def down(self, down):
        assert self._server, "Only a separate broker fails alone: world.configure(broker_url=SEPARATE_BROKER)"
        self._server.connected = not down
