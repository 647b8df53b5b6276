"""One of each role under the load of the chaos run, with no faults, and with little kept."""

import time
from collections import defaultdict
from contextlib import suppress
from statistics import median

import httpx2
import psutil

from tests.chaos import load
from tests.chaos.people import OneCallModel, People
from tests.support.applications import ShopWorker
from tests.support.http_server import Receiver, Response
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack

ROLES = ("beat", "worker", "deliver", "web")


class Fleet:
    def __init__(self, folder, closing, jobs, every):
        self.results = self.failures = 0
        self._redis, broker = RedisServer(folder / "redis"), RedisServer(folder / "broker")
        for server in (self._redis, broker):
            closing.callback(server.kill)
        closing.enter_context(ShopWorker(folder, broker.url, broker.url))
        receiver, model = closing.enter_context(Receiver()), closing.enter_context(OneCallModel("true"))
        receiver.respond = self._count
        stack = Stack(
            folder,
            redis_url=self._redis.url,
            **{f"store__keep_{what}": 5 for what in ("runs", "failures", "audit")},
            store__keep_for="5m",
            celery__shop__broker_url=broker.url,
            celery__shop__result_backend=broker.url,
            **{f"agent__{name}": value for name, value in model.settings().items()},
        )
        closing.callback(stack.close)
        self._client = client = stack.client
        roles = [*stack.start(*ROLES[:3]), stack.spawn(stack.program, "web")]
        self._processes = {name: psutil.Process(role.pid) for name, role in zip(ROLES, roles, strict=True)}
        self._web = closing.enter_context(httpx2.Client(base_url=stack.url(roles[-1]), trust_env=False))
        self._web.headers["authorization"] = f"Bearer {(stack.home / 'web-token').read_text().strip()}"

        load.set_limits(client)
        self._effects = effects = folder / "effects"
        flaky = {"name": "flaky", "schedule": "every 5s", "command": "exit $(($(date +%s) % 2))"}
        all_jobs = [*load.plain_jobs(jobs, effects), *load.featured_jobs(effects, every), flaky]
        self._flaky = client.add_many(
            [{"overlap": "allow", "deliver": receiver.target} | each for each in all_jobs]
        )[-1]
        closing.callback(People(client, seed=1).close)

    def use_until(self, deadline):
        """Edits, calls and looks, as people would. Returns the median sizes meanwhile, by name."""
        sizes = defaultdict(list)
        while not sizes or time.monotonic() < deadline:
            self._client.edit(self._flaky.id, description=f"Edited at {time.time()}")
            self._client.enqueue(
                "jobs:note", args={"path": str(self._effects)}, inline=True, workdir=load.HERE
            )
            for path in ("/api/v1/runs?limit=10", "/metrics"):
                self._web.get(path).raise_for_status()
            for name, size in self._sizes().items():
                sizes[name].append(size)
            time.sleep(3)
        return {name: median(each) for name, each in sizes.items()}

    def processor_time(self):
        """Of all that this command has started, in seconds."""
        used = 0
        for each in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                used += sum(each.cpu_times()[:4])
        return used

    def _sizes(self):
        sizes = {name: process.memory_info().rss / 1e6 for name, process in self._processes.items()}
        sizes["guardian"] = 0
        for child in self._processes["worker"].children():
            with suppress(psutil.NoSuchProcess):
                sizes["guardian"] += (
                    child.memory_info().rss / 1e6 * child.cmdline()[-1:].count("matins.runs.process.guardian")
                )
        redis = self._redis.client
        return sizes | {
            "Redis": redis.info("memory")["used_memory"] / 1e6,
            "Redis keys": redis.dbsize() / 1000,
        }

    def _count(self, request):
        event = request.json
        self.results += event["type"] == "run.finished"
        self.failures += event["type"] == "run.failed" and "flaky" not in event["data"]["content"]
        return Response()
