"""Matins in one process: the real store, queues, worker, sender and beat's duties, under a clock that the test moves.

The test stands in for Celery's loop, which hands each message to its role. With `finish` and `result` it also stands
in for a job's action, and with `attempts` and `settle` for the platform.
"""

from dataclasses import replace
from datetime import datetime
from functools import partial

from matins.beat.alerting import Alerting
from matins.beat.credentials import Credentials
from matins.beat.firing import Firing
from matins.beat.loop import Beat
from matins.beat.releasing import Releasing
from matins.beat.rescue import Rescue
from matins.beat.watch import Watch
from matins.celery.wiring import build_sender, build_worker
from matins.client.internal import Client
from matins.core.model.ids import new_token
from matins.core.model.job import ACTIONS
from matins.core.model.question import Asking
from matins.core.model.run import Result
from matins.core.model.time import DAY, instant, millis, parse_duration
from matins.core.settings import Settings
from matins.core.settings.live import LiveSettings
from matins.runs.attempt import Attempt
from matins.runs.finishing import Finisher
from matins.services import Services
from matins.store import Store
from matins.store.broker import Broker
from matins.store.lease_renewer import LeaseRenewer
from matins.store.limits import Limits
from matins.worker.perform import perform
from tests.support.broker import BrokerView
from tests.support.sending import HeldSend, StandIn, reply

LEASE = 15_000
SEPARATE_BROKER = "redis://broker.invalid"


def at(text):
    return instant(datetime.fromisoformat(text))


def input_of(attempt):
    return b"".join(each.content for each in attempt.inputs.stored)


START = at("2027-01-04T00:00:00Z")  # a Monday


class SilentRenewer(LeaseRenewer):
    """Renews nothing, so that a lease runs out when the test moves the clock past it."""

    def add(self, lease, on_refused=None):
        pass


class World:
    def __init__(self, redis, home):
        self.redis, self.home, self.now = redis, home, START
        self.namespace = f"t{new_token()}"
        self._separate_broker = None
        self._workers, self._sends = {}, {}  # by lease: what `claim` and `claim_entry` have begun
        self.watch = Watch(longest_pause=10_000 * DAY)
        self.watch.tick(self.now)
        self.configure()

    def configure(self, **values):
        """Start the roles afresh with these settings. A `broker_url` puts the queues on a server of their own."""
        own = {
            "home": self.home,
            "redis_url": "redis://store.invalid",
            "namespace": self.namespace,
            "timezone": "UTC",
        }
        self.settings = Settings(**own | values)
        broker_url = values.get("broker_url")
        self.store = Store(
            self.redis, own["redis_url"], self.namespace, broker_url=broker_url, clock=lambda: self.now
        )
        if broker_url:
            self.broker = self._separate_broker = self._separate_broker or BrokerView(self.namespace)
            self.store.broker = Broker(self.broker.redis, self.namespace)
        else:
            self.broker = BrokerView(self.namespace, self.redis)
        self.store.pacing.pause = lambda span: self.advance(f"{span}ms")
        self.store.limits.write(Limits.of(self.settings))
        self.services = Services.open(LiveSettings(self.settings), self.store)
        self.client = Client(self.services)
        self.finisher = Finisher(self.store, self.services.settings, self.services.composer)
        self.credentials = Credentials(self.store.rejections, self.services.settings, self.finisher)
        self.worker = build_worker(self.services, self._renewer("run"))
        self.sender = build_sender(self.services, self._renewer("lane"))
        self._silent_worker = build_worker(self.services, self._renewer("run", SilentRenewer))

    def close(self):
        while self._sends:
            self._sends.popitem()[1].kill()

    def _renewer(self, kind, renewer=LeaseRenewer):
        return renewer(self.store.leases, kind, millis(self.settings.worker.lease))

    def _sender_to(self, on_send):
        services = replace(self.services, adapters=StandIn(self.settings, on_send))
        return build_sender(services, self._renewer("lane", SilentRenewer))

    def _messages(self, name):
        queue = self.broker.queues[name]
        while queue:
            yield queue.popleft()

    def add(self, schedule="every 1m", **options):
        action = {} if set(ACTIONS) & set(options) else {"command": "true"}
        return self.client.add(schedule, **action, **options)

    def advance(self, span):
        self.now += parse_duration(span)

    def tick(self, span="0s"):
        """Time passes with a beat watching, which then fires what is due and releases due retries."""
        self.advance(span)
        firing = Firing(self.store, self.watch)
        while firing.run_once() == 0 and self.store.firing.due(1).rows:
            pass
        self._release()

    def beat(self, span="0s"):
        """Time passes, and then a beat that has just started does all its duties, until none has more to do."""
        self.advance(span)
        beat = Beat(self.store, self.services.settings, self.services.composer)
        while beat.run_round() <= 0:
            pass

    def _release(self):
        """Returns the time until there is more to release, if there is any."""
        while (wait := Releasing(self.store, self.finisher).run_once()) == 0:
            pass
        return wait

    def review_credentials(self):
        """A beat looks at the lanes whose credentials are rejected. After `configure`, it has them tried."""
        while self.credentials.run_once() == 0:
            pass

    def rescue(self):
        Rescue(self.store, self.finisher, self.watch, millis(self.settings.worker.lease)).run_once()

    def look(self, span="0s"):
        """A `tick`, after which the beat ends runs whose lease is over, and tells of what did not happen."""
        self.tick(span)
        self.rescue()
        alerting = Alerting(self.store, self.services.settings, self.services.composer, self.watch)
        while alerting.run_once() == 0:
            pass

    def outage(self, span):
        """Time passes with no beat, and then one starts."""
        self.watch.interrupt()
        self.tick(span)

    def claim(self, queue="runs", free=0):
        """A worker takes the next run that may start, and is silent until `finish`. Returns its attempt."""
        for message in self._messages(queue):
            if isinstance(attempt := self._silent_worker.claim(*message, free), Attempt):
                self._workers[attempt.lease] = self._silent_worker
                return attempt
        return None

    def finish(self, claimed, state="ok", output="done", stderr="", session=None, **details):
        """The attempt's action ends like this. Returns the result, or None if the run was taken back."""

        def action(attempt):
            attempt.output.write(output.encode())
            attempt.stderr.write(stderr.encode())
            attempt.session = session or attempt.session
            return Result(state, **details)

        return self.perform(claimed, action)

    def perform(self, claimed, action):
        return self._workers[claimed.lease].finish(claimed, partial(perform, action, claimed))

    def result(self, job, output="done", **details):
        """A manual run that ends with this output, without running anything."""
        run = self.client.run(job.id)
        assert self.finish(self.claim(), output=output, **details)
        return run

    def work(self, queue="runs"):
        """Really run what is queued."""
        for message in self._messages(queue):
            self.worker.execute(*message)

    def run(self, job=None, **options):
        """Really run a job, or a new one with these options. Returns the run and its output."""
        run = self.client.run(job or self.add(**options))
        self.work()
        return self.client.get_run(run.id), self.client.output(run.id)

    def go_on(self, run, span):
        """Time passes, and what is then queued really runs. Returns that run and its output."""
        self.tick(span)
        self.work()
        return self.client.get_run(run.id), self.client.output(run.id)

    def ask(self, job=None, text="Send them?", **options):
        """A run asks, and waits. Returns its question."""
        asking = Asking.checked(
            text, options.get("choices", []), options.get("default"), options.get("timeout")
        )
        self.client.run(job or self.add("@yearly"))
        self.perform(self.claim(), lambda attempt: attempt.asker.ask(asking))
        return self.client.questions()[0]

    def steps(self, run):
        return [(step.label, step.state, step.attempts) for step in self.client.steps(run.id)]

    def claim_entry(self):
        """A sender takes the next entry that is due, and is silent in mid-send until `settle`."""
        for message in self._messages("deliveries"):
            send = HeldSend(self._sender_to, self.store.entries, message)
            if send.claimed:
                self._sends[send.claimed.lease] = send
                return send.claimed
        return None

    def settle(self, claimed, outcome, answer=None, wait=None):
        """The platform answers that send. Returns the entry's new state, or None if the lane was taken back."""
        return self._sends.pop(claimed.lease).answer(outcome, answer, wait)

    def attempts(self, outcome, wait=None):
        """Send what is due to platforms that all answer in this way. Returns the bodies that were tried."""
        tried = []

        def on_send(request):
            tried.append(request.message.body)
            return reply(outcome, wait=wait)

        sender = self._sender_to(on_send)
        for message in self._messages("deliveries"):
            sender.serve(message.id, message.stamp)
        return tried

    def deliver(self):
        """Really send what is due. Time passes only as a platform's pace demands."""
        for message in self._messages("deliveries"):
            if self.sender.serve(message.id, message.stamp) is None:
                wait = self._release()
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

    def dump(self, audit=False):
        """The store's keys and values: not the queues, nor the limits and the clock, which any process may write.

        Paces are left out too, since they expire by Redis's own clock. So is the audit trail, unless it is asked for.
        """
        readers = {
            b"string": self.redis.get,
            b"hash": self.redis.hgetall,
            b"set": self.redis.smembers,
            b"list": lambda key: self.redis.lrange(key, 0, -1),
            b"zset": lambda key: self.redis.zrange(key, 0, -1, withscores=True),
        }
        keys = set(self.redis.keys(self.key("*"))) - {
            self.key("limits").encode(),
            self.key("clock").encode(),
            *self.broker.queues.redis_keys(),
        }
        keys -= set(self.redis.keys(self.key("pace:*")))
        keys -= set() if audit else set(self.redis.keys(self.key("*audit*")))
        return {
            key.decode().partition(":")[2]: readers[kind](key)
            for key in keys
            if (kind := self.redis.type(key)) in readers
        }
