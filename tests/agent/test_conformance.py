"""pydantic-ai's own suite for durable engines, against the real journal and store."""

import pytest
from pydantic_ai.durable_exec.conformance import DurableEngineSuite, EngineRun

from matins.core.model.run import Result
from matins.core.steps.link import inside_worker
from matins.pydantic_ai import MatinsDurability
from matins.runs.journal_access import DirectLink


class Engine:
    """A run is recovered by `retry`, which can also cut its journal short."""

    name = "Matins"

    def __init__(self, world):
        self._world, self._asked = world, {}

    def durability(self):
        return MatinsDurability()

    async def run(self, agent, prompt):
        return await self._attempt(self._world.client.run(self._world.add("manual").id), agent, prompt)

    async def recover(self, run, *, after=None):
        client = self._world.client
        finished = [step for step in client.steps(run.id) if step.state == "ok"]
        again = client.retry(run.id, from_step=None if after is None else finished[after].label)
        return await self._attempt(again, *self._asked[run.id])

    async def _attempt(self, run, agent, prompt):
        self._asked[run.id], attempt = (agent, prompt), self._world.claim()
        token = inside_worker.set(DirectLink(attempt))
        try:
            output = (await agent.run(prompt)).output
        except Exception as error:
            output = error
        finally:
            inside_worker.reset(token)
        self._world.perform(attempt, lambda _: Result("error", error="It crashed."))
        steps = self._world.client.steps(run.id)
        units, failed = ([step.name for step in steps if step.state == state] for state in ("ok", "error"))
        return EngineRun(id=run.id, output=output, units=units, failed=failed)


class TestMatins(DurableEngineSuite):
    @pytest.fixture
    def engine(self, world, monkeypatch):
        monkeypatch.setenv("PYDANTIC_AI_REQUIRE_CONFORMANCE_EXTRAS", "1")
        return Engine(world)

    @pytest.fixture
    def anyio_backend(self):
        return "asyncio"
