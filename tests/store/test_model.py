"""Any interleaving of edits, fires, claims, expiries, steps, sleeps and finishes, against a small model."""

from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from matins.beat.republishing import Republishing
from matins.core.model.ids import new_token
from matins.core.model.run import Result
from matins.core.model.time import MINUTE, instant
from matins.core.steps.link import Paused
from matins.runs.step_matching import Call
from matins.store.connection import connect
from tests.store.test_retention import leaked, prune
from tests.support.world import LEASE, SEPARATE_BROKER, World

HOOK = "webhook:http://127.0.0.1:9/hook"
ANY = st.integers(0, 50)


class Expected:
    """The reference for one job: which occurrences it has had."""

    def __init__(self, job, period, now):
        self.id, self.overlap, self.paused = job.id, job.overlap, False
        self.groups = job.groups
        self.period, self.since, self.occurrences = period, now, []

    def pass_time(self, before, now):
        first = self.since + ((before - self.since) // self.period + 1) * self.period
        self.occurrences += [] if self.paused else range(first, now + 1, self.period)


class Machine(RuleBasedStateMachine):
    def __init__(self, url, home, broker_url):
        super().__init__()
        self.world = World(connect(url), home)  # a store keeps its connections, so examples share no pool
        self.world.configure(
            broker_url=broker_url,
            concurrency_groups={"g": 1},
            store={"keep_runs": 10_000},
            delivery={"per_endpoint": 2, "ladder": ["1m"]},
        )
        self.world.client.set_group("h", concurrency=2, rate="2/30s")
        self.world.client.set_tenant("a", concurrency=1)
        self.jobs, self.claims, self.sends = [], [], []
        self.results = Counter()  # by run: the results that the store took
        self.ended = {}  # by run: the state that it was first seen to end in
        self.arrived = Counter()
        self.uses, self.recorded = Counter(), {}  # of steps: by attempt and name; and their values

    def pick(self, items, number):
        return items[number % len(items)]

    @precondition(lambda self: len(self.jobs) < 3)
    @rule(
        minutes=st.integers(1, 3),
        overlap=st.sampled_from(["skip", "queue", "allow", "replace"]),
        catch_up=st.sampled_from(["once", "all", "skip"]),
        retries=st.integers(0, 1),
        concurrency_group=st.sampled_from([None, "g", ["g", "h"], "h"]),
        tenant=st.sampled_from([None, "a", "b"]),
        priority=st.sampled_from(["normal", "normal", "high", "low"]),
        on_lost=st.sampled_from(["rerun", "report"]),
    )
    def add(self, minutes, **options):
        job = self.world.add(f"every {minutes}m", deliver=[HOOK, f"{HOOK}2"], **options)
        self.jobs.append(Expected(job, minutes * MINUTE, self.world.now))

    @precondition(lambda self: self.jobs)
    @rule(
        which=ANY,
        change=st.sampled_from(["pause", "resume", "reschedule", "rename", "move", "run", "run", "remove"]),
    )
    def change(self, which, change):
        job, client = self.pick(self.jobs, which), self.world.client
        if change == "reschedule":
            for period in (2 * job.period, job.period):
                client.edit(job.id, schedule=f"every {period}ms")
            job.since = self.world.now
        elif change == "move":
            client.edit(job.id, tenant=["", "b"][which % 2], priority=["low", "normal", "high"][which % 3])
        elif change == "rename":
            client.edit(job.id, name=f"n{which}")
        else:
            getattr(client, change)(job.id)
            job.paused = {"pause": True, "resume": False}.get(change, job.paused)
            self.jobs = [each for each in self.jobs if change != "remove" or each is not job]

    @rule(seconds=st.sampled_from([1, 20, 60, 200]), beat=st.booleans())
    def time_passes(self, seconds, beat):
        for job in self.jobs:
            job.pass_time(self.world.now, self.world.now + seconds * 1000)
        self.world.advance(f"{seconds}s")
        if beat:
            self.world.tick()
            self.world.rescue()

    @rule(queue=st.sampled_from(["runs", "deliveries"]), copies=st.sampled_from([0, 2]))
    def the_broker_loses_or_repeats_its_messages(self, queue, copies):
        self.world.broker.queues[queue] *= copies

    @rule()
    def claim(self):
        self.claims += filter(None, [self.world.claim()])
        self.sends += filter(None, [self.world.claim_entry()])

    @precondition(lambda self: self.claims)
    @rule(which=ANY, state=st.sampled_from(["ok", "ok", "error"]), times=st.integers(1, 2))
    def finish(self, which, state, times):
        """Perhaps long after the lease was taken back, and perhaps twice."""
        claimed = self.claims.pop(which % len(self.claims))
        result = Result(state, claimed.run.id, error=None if state == "ok" else "x")
        answers = [self.world.finish(claimed, state, result.output, error=result.error)]
        if times == 2:
            answers.append(self.world.finisher.finish_run(claimed.lease, claimed.run, claimed.job, result))
        assert len({answer is None for answer in answers}) == 1
        self.results[claimed.run.id] += bool(answers[0]) and state == "ok"

    @precondition(lambda self: self.claims)
    @rule(which=ANY, name=st.sampled_from("ab"))
    def step(self, which, name):
        """Perhaps by a worker that has lost its run."""
        claimed = self.pick(self.claims, which)
        self.uses[claimed.lease, name] += 1
        which_step, value = (claimed.run.id, name, self.uses[claimed.lease, name]), new_token().encode()
        with suppress(Paused):
            begun = claimed.journal.begin(Call("test", name))
            if begun.verdict == "run":
                assert which_step not in self.recorded
                claimed.journal.end(begun.key, value)
                self.recorded[which_step] = value
            else:
                assert begun.value == self.recorded[which_step]

    @precondition(lambda self: self.claims)
    @rule(which=ANY, span=st.sampled_from(["30s", "3m"]))
    def sleep(self, which, span):
        def action(attempt):
            while True:  # those that it has slept already return at once
                attempt.journal.sleep(span, Call("sleep", "sleep"))

        self.world.perform(self.claims.pop(which % len(self.claims)), action)

    @precondition(lambda self: self.claims)
    @rule(which=ANY, cancel=st.booleans())
    def renew_or_cancel(self, which, cancel):
        lease = self.pick(self.claims, which).lease
        self.world.store.runs.cancel(lease.id, "x") if cancel else self.world.store.leases.renew(
            "run", [lease], LEASE
        )

    @precondition(lambda self: self.sends)
    @rule(
        which=ANY,
        outcome=st.sampled_from(["sent", "transient", "wait", "permanent", "unknown"]),
        times=st.integers(1, 2),
    )
    def settle(self, which, outcome, times):
        self.settled(self.sends.pop(which % len(self.sends)), outcome, times)

    def settled(self, claimed, outcome, times=1):
        wait = 5000 if outcome == "wait" else None
        state = self.world.settle(claimed, outcome, "x", wait)
        if times == 2:
            self.world.store.entries.settle(claimed.lease, outcome, "x", entry_id=claimed.id, wait=wait)
        if state == "delivered" and not claimed.is_outage_notice:
            entry, message = claimed.read()
            self.arrived[message.body, entry.target] += entry.type == "run.finished"

    @rule()
    def redeliver(self):
        self.world.client.redeliver_dead()

    @invariant()
    def an_ended_run_stays_as_it_ended_and_a_job_overlaps_only_if_allowed(self):
        runs = self.world.client.runs()
        for run in runs:
            if run.finished or run.id in self.ended:
                assert self.ended.setdefault(run.id, run.state) == run.state
        running = Counter(run.job_id for run in runs if run.state == "running")
        begun = running + Counter(run.job_id for run in runs if run.state == "waiting")
        assert all(begun[job.id] <= 1 for job in self.jobs if job.overlap != "allow")
        for group, most in {"g": 1, "h": 2}.items():
            assert sum(running[job.id] for job in self.jobs if group in job.groups) <= most
        assert sum(run.state == "running" and run.tenant == "a" for run in runs) <= 1
        assert max(self.results.values(), default=0) <= 1

    @invariant()
    def a_jobs_counters_agree_with_its_entries(self):
        for job in self.jobs:
            states = Counter(entry.state for entry in self.world.entries(job))
            record = self.world.client.job(job.id)
            assert (record.dead, record.undelivered) == (states["dead"], states.total() - states["delivered"])

    @invariant()
    def a_tenant_has_just_its_own_records(self):
        client = self.world.client
        for tenant in "ab":
            own, ids = client.within(tenant), {job.id for job in client.jobs() if job.tenant == tenant}
            assert {job.id for job in own.jobs()} == ids
            assert own.runs() == [run for run in client.runs() if run.tenant == tenant]
            assert own.monitor.counts().dead == len(own.deliveries(state="dead"))

    def teardown(self):
        world = self.world
        world.close()
        for job in self.jobs:
            world.client.pause(job.id)
        self.run_down()
        for job in self.jobs:
            records = [run for run in world.client.runs(job.id) if run.trigger != "manual"]
            accounted = [
                instant(run.scheduled_for) + each * job.period for run in records for each in range(run.count)
            ]
            assert sorted(accounted) == job.occurrences
            world.client.remove(job.id)
        owed = {(run_id, target): 1 for run_id in +self.results for target in (HOOK, f"{HOOK}2")}
        assert +self.arrived == owed
        world.advance("31d")
        prune(world)
        world.tick("1s")
        assert not leaked(world)

    def run_down(self):
        """Every holder has died. Healthy roles must now bring everything to an end."""
        world, republishing = self.world, Republishing(self.world.store.queues, self.world.store.broker)
        for _ in range(200):
            world.tick("20s")
            world.rescue()
            republishing.run_once()
            world.client.redeliver_dead()
            while claimed := world.claim():
                self.results[claimed.run.id] += bool(world.finish(claimed, output=claimed.run.id))
            while claimed := world.claim_entry():
                self.settled(claimed, "sent")
            counts = world.store.fleet.counts()
            if all(run.finished for run in world.client.runs()) and not counts.undelivered + counts.dead:
                return
        raise AssertionError("work is stuck")


@pytest.mark.parametrize("broker_url", [None, SEPARATE_BROKER], ids=["one Redis", "separate broker"])
def test_the_store_keeps_its_invariants_and_leaks_no_key(shared_redis, tmp_path, broker_url):
    options = settings(max_examples=30, stateful_step_count=50, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Machine(shared_redis.url, tmp_path, broker_url), settings=options)
