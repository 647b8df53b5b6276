"""Two of each role under load, behind a proxy, and another application's Celery worker."""

import math
import os
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from random import Random

import psutil

from matins import MatinsError
from matins.core.model.time import instant
from tests.chaos import load
from tests.chaos.evidence import verdict
from tests.chaos.faults import FAULTS, fail_over
from tests.chaos.guards import take_out
from tests.chaos.leaks import leaked_keys
from tests.chaos.people import OneCallModel, People
from tests.chaos.proxy import Proxy
from tests.chaos.witness import Witness
from tests.support.applications import ShopWorker
from tests.support.redis_server import RedisServer
from tests.support.sentinels import Sentinels
from tests.support.stack import Stack
from tests.support.waiting import lines, until

ROLES = ["beat", "worker", "deliver"] * 2
FEATURED_EVERY = 5  # seconds


class Fleet:
    def __init__(self, folder, without=(), replicas=None):
        """With `replicas`, the number to wait for, the store is behind sentinels and every fault is a failover."""
        self._closing, self._began = ExitStack(), time.monotonic()
        try:
            self._start(folder, without, replicas)
        except BaseException:
            self.close()
            raise

    def _start(self, folder, without, replicas):
        own, on_close = self._closing.enter_context, self._closing.callback
        if replicas is None:
            self.redis, self.faults = RedisServer(folder / "redis", "--appendfsync", "always"), FAULTS
        else:
            self.redis, self.faults = Sentinels(folder), [fail_over]
        on_close(self.redis.kill)
        self.keeps_writes = replicas != 0
        self.receiver, self.effects, self.temporary = own(Witness()), folder / "effects", folder / "tmp"
        model = own(OneCallModel(f"echo $MATINS_RUN_ID >> {self.effects}.actions"))
        broker = RedisServer(folder / "broker", "--appendonly", "no")
        on_close(broker.kill)
        self.shop, self.shop_proxy = own(ShopWorker(folder, broker.url, broker.url)), Proxy(broker.port)
        self.stack = stack = Stack(
            folder,
            redis_url=self.redis.url,
            store__keep_runs=100_000,
            store__keep_failures=100_000,
            store__replicas=replicas or 0,
            worker__lease="3s",
            celery__shop__broker_url=f"redis://127.0.0.1:{self.shop_proxy.port}",
            celery__shop__result_backend=broker.url,
            delivery__ladder=",".join(["1s"] * 100),
            delivery__timeout="2s",
            delivery__wrap_response=False,
            log__level="warning",
            **{f"agent__{name}": value for name, value in model.settings().items()},
        )
        on_close(stack.close)
        self.client = stack.client  # the checker's view does not go through the proxy
        if replicas is None:
            self.proxy = Proxy(self.redis.port)
            stack.configure(redis_url=f"redis://127.0.0.1:{self.proxy.port}")
        self.temporary.mkdir()
        stack.env["TMPDIR"] = str(self.temporary)
        if without:
            stack.env["PYTHONPATH"] = str(take_out(without, folder / "copy"))
        self.roles = stack.start(*ROLES)

    def restart(self, index, skew=0):
        self.roles[index].wait()
        path = os.pathsep.join(filter(None, [str(load.HERE / "skewed"), self.stack.env.get("PYTHONPATH")]))
        clock = ["env", f"SKEW={skew}", f"PYTHONPATH={path}"] if skew else []
        self.roles[index] = self.stack.spawn(*clock, self.stack.program, ROLES[index])

    def run(self, jobs, seed, patience, *, seconds=0, occurrences=0, faults=0):
        """Causes faults until all three goals are reached. Returns the violations, the totals and the faults."""
        load.set_limits(self.client)
        plain, featured = (
            load.plain_jobs(jobs, self.effects),
            load.featured_jobs(self.effects, FEATURED_EVERY),
        )
        common = {"overlap": "allow", "deliver": self.receiver.target}
        added = self.client.add_many([common | each for each in plain + featured])
        periods = [1000] * len(plain) + [FEATURED_EVERY * 1000] * len(featured)
        self.people = People(self.client, seed)
        self._closing.callback(self.people.close)
        a_second = sum(1000 / period for period in periods)
        caused = self._cause_faults(Random(seed), max(seconds, occurrences / a_second), faults, a_second)

        under_faults = len(self.receiver.heard)
        ends = self._stop_firing(added, patience)
        schedule = {
            job.id: range(instant(job.next_run_at), ends[job.id] + 1, period)
            for job, period in zip(added, periods, strict=True)
        }
        self._settle(patience)
        self._say("Checking.")
        wrong, totals = verdict(self, schedule)
        totals["messages heard"] = len(self.receiver.heard)
        totals["messages heard before the faults ended"] = under_faults
        wrong["roles that exited by themselves"] = sum(role.poll() is not None for role in self.roles)
        wrong["temporary files left behind"] = self._stop_and_count_files()
        if isinstance(self.redis, RedisServer):
            self._say("Emptying the store.")
            self.redis.client.config_set("appendonly", "no")
            wrong += leaked_keys(self.client, self.redis)
        self._say("Done.")
        return +wrong, totals, caused

    def _cause_faults(self, random, seconds, least, a_second):
        caused, began, round = Counter(), time.monotonic(), []
        # One burst in peace. Under faults, runs start too late for the jobs' own notes to prove much about a rate.
        with suppress(AssertionError):
            until(lambda: len(lines(self.effects.with_suffix(".limited"))) >= len(load.LIMITED), 10)
        while (elapsed := time.monotonic() - began) < seconds or caused.total() < least:
            # In rounds, so that even a short run has every kind.
            fault = (round := round or random.sample(self.faults, len(self.faults))).pop()
            fault(self, random)
            caused[fault.__name__.replace("_", " ")] += 1
            if caused.total() % 10 == 0:
                self._say(
                    f"{caused.total()} faults, {elapsed * a_second:,.0f} occurrences due, "
                    f"{len(self.receiver.heard):,} messages heard."
                )
            time.sleep(random.uniform(0.2, 1.5))
        return caused

    def _stop_firing(self, jobs, patience):
        """Pauses the jobs. Returns, for each, the time up to which it must have every occurrence."""
        now = self.client.status().now
        until(lambda: all(job.next_run_at > now for job in self.client.jobs()), patience)
        self.client.pause_many(all=True)
        latest = {job.id: self.client.runs(job, limit=1) for job in jobs}
        return {
            id: instant(max([now, *(run.until or run.scheduled_for for run in runs)]))
            for id, runs in latest.items()
        }

    def _settle(self, patience):
        """Until all is done, or nothing has moved for `patience` seconds."""
        deadline, least, heard = math.inf, math.inf, 0
        while time.monotonic() < deadline:
            unfinished = (self.client.runs(state=state) for state in ("queued", "running", "waiting"))
            counts = self.client.status().counts
            left = counts.running + counts.waiting + counts.waiting_for_group + counts.undelivered
            # The second look at the counts finds a run that went from one state to another between the listings.
            if not left and not any(unfinished) and self.client.status().counts == counts:
                return
            if left < least or len(self.receiver.heard) > heard:
                deadline = time.monotonic() + patience
                least, heard = min(left, least), len(self.receiver.heard)
            self._say(
                f"The faults are over: {len(self.receiver.heard):,} messages heard, {left:,} under way."
            )
            time.sleep(2)

    def _stop_and_count_files(self):
        """A worker clears up after dead ones at its first run. So one more does a run, and is stopped in order."""
        for role in self.roles:
            role.kill()
            role.wait()
        [worker] = self.stack.start("worker")
        with suppress(MatinsError):  # as with a guard taken out
            self.client.wait(self.client.run(self.client.add("manual", command="true")).id, timeout=20)
        worker.terminate()
        worker.wait()
        return len(list(self.temporary.iterdir()))

    def _say(self, text):
        family = [psutil.Process(), *psutil.Process().children()]
        used = sum(sum(each.cpu_times()[:4]) for each in family)
        elapsed = time.monotonic() - self._began
        print(f"{elapsed:5.0f} s, {used / elapsed:.2f} cores: {text}", file=sys.stderr)

    def close(self):
        self._closing.close()
