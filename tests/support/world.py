"""Matins in one process: the real store scripts and roles, a clock that the test moves, a broker in memory."""

import json
from collections import defaultdict, deque, namedtuple
from datetime import datetime

from matins.backend import Backend
from matins.beat.firing import Firing
from matins.beat.watch import Watch
from matins.client import Matins
from matins.delivery.sender import Sender
from matins.errors import StoreUnavailableError
from matins.model.ids import new_token
from matins.model.run import Result
from matins.model.time import DAY, instant, parse_duration
from matins.policy.conclude import conclude
from matins.settings import Settings
from matins.store.leases import Lease
from matins.worker.worker import Worker

LEASE = 15_000

Message = namedtuple("Message", "id queue stamp")


def at(text):
    return instant(datetime.fromisoformat(text))


START = at("2027-01-04T00:00:00Z")  # a Monday


class MemoryBroker:
    def __init__(self):
        self.queues = defaultdict(deque)
        self.down = False

    def publish(self, messages):
        if self.down:
            raise StoreUnavailableError("The broker is down.")
        for message in messages:
            queue = self.queues[message.queue]
            arguments = json.loads(json.loads(message.envelope)["body"])[0]
            (queue.appendleft if message.urgent else queue.append)(Message(*arguments))

    def depth(self, queue):
        return len(self.queues[queue])

    def close(self):
        pass


class World:
    def __init__(self, redis, home):
        self.redis, self.home, self.now = redis, home, START
        self.namespace = f"t{new_token()}"
        self.broker = MemoryBroker()
        self.watch = Watch(longest_pause=10_000 * DAY)
        self.watch.tick(self.now)
        self.configure()

    def configure(self, **values):
        own = {
            "home": self.home,
            "redis_url": "redis://store.invalid",
            "broker_url": "redis://broker.invalid",
            "namespace": self.namespace,
            "timezone": "UTC",
        }
        self.backend = Backend(Settings(**own | values), redis=self.redis, clock=lambda: self.now)
        self.backend.publisher = self.broker
        self.store, self.client = self.backend.store, Matins._using(self.backend)
        self.store.pacing.pause = lambda span: self.advance(f"{span}ms")
        self.worker, self.sender = Worker(self.backend), Sender(self.backend)

    def add(self, schedule="every 1m", **options):
        action = {} if {"command", "script", "call", "prompt"} & set(options) else {"command": "true"}
        return self.client.add(schedule, **action, **options)

    def advance(self, span):
        self.now += parse_duration(span)

    def tick(self, span="0s"):
        """Time passes with a beat watching, which then fires what is due and releases due retries."""
        self.advance(span)
        firing = Firing(self.backend, self.watch)
        while firing.step() == 0 and self.store.firing.due(1).jobs:
            pass
        while self.store.messages.release_due(500) == 0:
            pass

    def outage(self, span):
        """Time passes with no beat, and then one starts."""
        self.watch.interrupt()
        self.tick(span)

    def claim(self, queue="runs"):
        while self.broker.queues[queue]:
            message = self.broker.queues[queue].popleft()
            options = {"queue": queue, "stamp": message.stamp, "worker": "test", "length": LEASE}
            groups = self.backend.settings.concurrency_groups
            if claimed := self.store.runs.claim(Lease(message.id), groups=groups, **options):
                return claimed
        return None

    def finish(self, claimed, state="ok", output="done", **details):
        return conclude(
            self.backend, claimed.lease, claimed.run, claimed.job, Result(state, output, **details)
        )

    def result(self, job, output="done", **details):
        """A manual run that ends with this output, without running anything."""
        run = self.client.run(job.id)
        assert self.finish(self.claim(), output=output, **details)
        return run

    def work(self, queue="runs"):
        """Really run what is queued."""
        while self.broker.queues[queue]:
            message = self.broker.queues[queue].popleft()
            self.worker.execute(message.id, queue, message.stamp)

    def run(self, job=None, **options):
        """Really run a job, or a new one with these options. Returns the run and its output."""
        run = self.client.run(job or self.add(**options))
        self.work()
        return self.client.get_run(run.id), self.client.output(run.id)

    def claim_entry(self):
        while self.broker.queues["deliveries"]:
            message = self.broker.queues["deliveries"].popleft()
            if claimed := self.store.entries.claim(Lease(message.id), stamp=message.stamp, length=LEASE):
                return claimed
        return None

    def attempts(self, outcome, wait=None):
        """Settle every attempt that is due in this way, without sending. Returns the bodies that were tried."""
        tried = []
        while claimed := self.claim_entry():
            tried.append(claimed.read()[1].body)
            self.store.entries.settle(
                claimed.lease, outcome, f"it was {outcome}", entry_id=claimed.id, wait=wait
            )
        return tried

    def deliver(self):
        """Really send what is due. Time passes only as a platform's pace demands."""
        while self.broker.queues["deliveries"]:
            message = self.broker.queues["deliveries"].popleft()
            if self.sender.serve(message.id, message.stamp) is None:
                wait = self.store.messages.release_due(500)
                self.tick(f"{wait if wait and wait < 5000 else 0}ms")

    def start_afresh(self):
        self.redis.delete(self.key("format"), *self.redis.keys(self.key("*")))
        self.broker.queues.clear()

    def states(self, job=None):
        """Oldest first."""
        return [run.state for run in reversed(self.client.runs(job and job.id))]

    def entries(self, job=None):
        """Oldest first."""
        return self.client.deliveries(job and job.id)[::-1]

    def key(self, name):
        return f"{self.namespace}:{name}"

    def dump(self):
        """Every key and its value."""
        readers = {
            b"string": self.redis.get,
            b"hash": self.redis.hgetall,
            b"set": self.redis.smembers,
            b"list": lambda key: self.redis.lrange(key, 0, -1),
            b"zset": lambda key: self.redis.zrange(key, 0, -1, withscores=True),
        }
        keys = self.redis.keys(self.key("*"))
        return {key.decode().partition(":")[2]: readers[self.redis.type(key)](key) for key in keys}
