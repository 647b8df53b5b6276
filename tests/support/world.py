"""Matins in one process: the real store scripts and roles, a clock that the test moves, a broker in memory."""

import json
from collections import defaultdict, deque, namedtuple
from datetime import datetime

from matins.beat.firing import Firing
from matins.beat.releasing import Releasing
from matins.beat.rescue import Rescue
from matins.beat.watch import Watch
from matins.celery.wiring import build_sender, build_worker
from matins.client.internal import Client
from matins.core.errors import StoreUnavailableError
from matins.core.model.ids import new_token
from matins.core.model.run import Result
from matins.core.model.time import DAY, instant, millis, parse_duration
from matins.core.settings import Settings
from matins.core.settings.live import LiveSettings
from matins.runs.finishing import Finisher
from matins.services import Services
from matins.store import Store
from matins.store.lease_renewer import LeaseRenewer
from matins.store.leases import Lease
from matins.store.limits import Limits
from matins.worker.actions import ACTIONS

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
        self.settings = Settings(**own | values)
        self.store = Store(
            self.redis, own["redis_url"], self.namespace, broker_url=own["broker_url"], clock=lambda: self.now
        )
        self.store.broker = self.broker
        self.store.pacing.pause = lambda span: self.advance(f"{span}ms")
        self.store.limits.write(Limits.of(self.settings))
        self.services = Services.open(LiveSettings(self.settings), self.store)
        self.client = Client(self.services)
        self.finisher = Finisher(self.store, self.services.settings, self.services.composer)
        lease = millis(self.settings.worker.lease)
        self.worker = build_worker(self.services, LeaseRenewer(self.store.leases, "run", lease))
        self.sender = build_sender(self.services, LeaseRenewer(self.store.leases, "lane", lease))

    def add(self, schedule="every 1m", **options):
        action = {} if {"command", "script", "call", "prompt"} & set(options) else {"command": "true"}
        return self.client.add(schedule, **action, **options)

    def advance(self, span):
        self.now += parse_duration(span)

    def tick(self, span="0s"):
        """Time passes with a beat watching, which then fires what is due and releases due retries."""
        self.advance(span)
        firing = Firing(self.store, self.watch)
        while firing.run_once() == 0 and self.store.firing.due(1).jobs:
            pass
        while Releasing(self.store, self.finisher).run_once() == 0:
            pass

    def rescue(self):
        Rescue(self.store, self.finisher, self.watch, millis(self.settings.worker.lease)).run_once()

    def outage(self, span):
        """Time passes with no beat, and then one starts."""
        self.watch.interrupt()
        self.tick(span)

    def claim(self, queue="runs"):
        while self.broker.queues[queue]:
            message = self.broker.queues[queue].popleft()
            options = {"queue": queue, "stamp": message.stamp, "worker": "test", "length": LEASE}

            if claimed := self.store.runs.claim(Lease(message.id), features=[*ACTIONS, "prompt"], **options):
                return claimed
        return None

    def finish(self, claimed, state="ok", output="done", **details):
        return self.finisher.finish_run(
            claimed.lease, claimed.run, claimed.job, Result(state, output, **details)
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
                wait = self.store.queues.release_due(500).wait
                self.tick(f"{wait if wait and wait < 5000 else 0}ms")

    def start_afresh(self):
        self.redis.delete(self.key("format"), *self.redis.keys(self.key("*")))
        self.broker.queues.clear()
        self.store.limits.write(Limits.of(self.settings))

    def states(self, job=None):
        """Oldest first."""
        return [run.state for run in reversed(self.client.runs(job and job.id))]

    def entries(self, job=None):
        """Oldest first."""
        return self.client.deliveries(job and job.id)[::-1]

    def key(self, name):
        return f"{self.namespace}:{name}"

    def dump(self):
        """Every key and its value, but for the limits, which are there from the start."""
        readers = {
            b"string": self.redis.get,
            b"hash": self.redis.hgetall,
            b"set": self.redis.smembers,
            b"list": lambda key: self.redis.lrange(key, 0, -1),
            b"zset": lambda key: self.redis.zrange(key, 0, -1, withscores=True),
        }
        keys = set(self.redis.keys(self.key("*"))) - {self.key("limits").encode()}
        return {key.decode().partition(":")[2]: readers[self.redis.type(key)](key) for key in keys}
