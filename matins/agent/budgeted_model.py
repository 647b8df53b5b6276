"""Wraps each call to a model: the budget before it, a watchdog during it, and the bill after it."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic_ai.exceptions import ModelHTTPError, ModelTimeoutError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from matins.agent.faults import takes_no_tools, wants_streaming, why_unfinished
from matins.agent.models import build
from matins.agent.transcript import CANDIDATE, Transcript
from matins.core.model.time import humanize
from matins.core.settings.choice import Candidate
from matins.runs.attempt import Attempt, RunError
from matins.runs.run_thread import RunThread
from matins.store.memory import JobMemory

_DOUBLING_CONTEXT = 200_000  # characters, or about 50,000 tokens, for which a call is allowed as long again


class BudgetedModel(WrapperModel):
    def __init__(
        self,
        candidate: Candidate,
        attempt: Attempt,
        memory: JobMemory,
        thread: RunThread,
        transcript: Transcript,
    ) -> None:
        super().__init__(build(candidate))
        self._candidate, self._attempt, self._memory = candidate, attempt, memory
        self._thread, self._transcript = thread, transcript
        self._agent = attempt.settings.agent
        self._account = attempt.job.made_by or attempt.run.job_id
        self._streams, self._has_tools = self._agent.stream, True

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        self._transcript.asked(messages)
        self._transcript.tools |= {tool.name for tool in model_request_parameters.function_tools}
        await self._thread.blocking(self._check_budget)
        patience = self._agent.stall_timeout.total_seconds() * (1 + self._transcript.size / _DOUBLING_CONTEXT)
        settings: ModelSettings = {**(model_settings or {}), "timeout": patience}
        while True:  # each of the two concessions is made once at most
            parameters = (
                model_request_parameters
                if self._has_tools
                else replace(model_request_parameters, function_tools=[])
            )
            try:
                response = await self._watched(messages, settings, parameters, patience)
                break
            except ModelHTTPError as error:
                if not self._streams and wants_streaming(error):
                    self._streams = True
                elif self._has_tools and self._attempt.job.toolsets is None and takes_no_tools(error):
                    self._has_tools = False  # they were only the default ones, which nobody asked for
                    self._attempt.note(f"{self._candidate} takes no tools, so it was asked without any.")
                else:
                    raise
        self._check_context(response.usage.input_tokens)
        response.metadata = {**(response.metadata or {}), CANDIDATE: str(self._candidate)}
        self._transcript.answered(response)
        await self._thread.blocking(partial(self._charge, response, len(messages)))
        cause = why_unfinished(response, streamed=self._streams)
        self._transcript.unfinished = (response.text or "") if cause else ""
        if cause:
            raise RunError(f"The reply of {self._candidate} {cause}", fault="model")
        return response

    async def _watched(
        self,
        messages: list[ModelMessage],
        settings: ModelSettings,
        parameters: ModelRequestParameters,
        patience: float,
    ) -> ModelResponse:
        # A call to Anthropic may stream where we cannot see it, and may think for long with only pings to show
        # for it. The connection's own timeout, which starts afresh with each byte, sees both.
        watched = self.system != "anthropic"
        try:
            async with asyncio.timeout(patience if watched else None) as watchdog:
                if not self._streams:
                    return await self.wrapped.request(messages, settings, parameters)
                async with self.wrapped.request_stream(messages, settings, parameters) as stream:
                    try:
                        async for _ in stream:
                            if watched:
                                watchdog.reschedule(asyncio.get_running_loop().time() + patience)
                    finally:
                        self._transcript.unfinished = stream.get().text or ""
                    return stream.get()
        except (TimeoutError, ModelTimeoutError):
            raise ModelTimeoutError(
                self.model_name, f"the call stalled for {humanize(int(patience * 1000))}"
            ) from None

    def _check_context(self, counted: int) -> None:
        if self._transcript.is_more_than(counted):
            self._attempt.warn(
                f"{self._candidate} seems to have read only part of its prompt: its server counted {counted:,} "
                f"tokens for {self._transcript.size:,} characters. Raise the server's context length "
                "(OLLAMA_CONTEXT_LENGTH for ollama), or give the agent less to read."
            )

    def _check_budget(self) -> None:
        job, agent = self._attempt.job, self._agent
        tenant = self._attempt.call_store(partial(self._memory.tenant_budget, job.tenant))
        in_dollars = job.daily_budget or agent.daily_budget or tenant
        if not (in_dollars or job.daily_tokens or agent.daily_tokens):
            return
        sample = ModelResponse(
            [], model_name=self.model_name, provider_name=self.system, provider_url=self.base_url
        )
        if in_dollars and self._price(sample) is None:
            raise RunError(
                f"The price of {self._candidate} is not known, so no budget in dollars can be kept. "
                "Give it under [agent.prices], or set the budget in tokens."
            )

        own, everyone, day_left = self._attempt.call_store(partial(self._memory.spent_today, self._account))
        if tenant and tenant.spent >= tenant.budget:
            raise RunError(
                f"Its tenant's daily budget of ${tenant.budget:g} is spent.", fault="budget", wait=day_left
            )
        for whose, spent, limits in (("The job's", own, job), ("The overall", everyone, agent)):
            if limits.daily_budget and spent.cost >= limits.daily_budget:
                raise RunError(
                    f"{whose} daily budget of ${limits.daily_budget:g} is spent.",
                    fault="budget",
                    wait=day_left,
                )
            if limits.daily_tokens and spent.tokens >= limits.daily_tokens:
                raise RunError(
                    f"{whose} daily budget of {limits.daily_tokens:,} tokens is spent.",
                    fault="budget",
                    wait=day_left,
                )

    def _charge(self, response: ModelResponse, call: int) -> None:
        attempt, usage = self._attempt, response.usage
        cost = self._price(response) if usage.total_tokens else None  # some servers count nothing
        charge = partial(
            self._memory.charge,
            attempt.lease,
            self._account,
            call,
            (usage.input_tokens, usage.output_tokens),
            cost,
        )
        attempt.call_store(charge)

    def _price(self, response: ModelResponse) -> float | None:
        if prices := self._agent.prices.get(str(self._candidate)):
            return (response.usage.input_tokens * prices[0] + response.usage.output_tokens * prices[1]) / 1e6
        for name in (response.model_name, self.model_name):  # a server may answer under another name
            with suppress(LookupError, ValueError, AssertionError):
                return float(replace(response, model_name=name).cost().total_price)
        return None
