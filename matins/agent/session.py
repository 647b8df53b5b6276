"""One agent session: a fresh one for every run."""

from contextlib import AsyncExitStack, ExitStack
from functools import partial
from typing import Any, cast

import pydantic_ai
from pydantic_ai import Agent, AgentRunResult, ModelRetry, RunContext, exceptions
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.durable_exec import replay_scope
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.settings import ModelSettings
from pydantic_ai.toolsets import AbstractToolset, DynamicToolset
from pydantic_ai.usage import UsageLimits

from matins.agent.budgeted_model import BudgetedModel
from matins.agent.dependencies import Dependencies
from matins.agent.faults import as_failure
from matins.agent.own_durability import AgentLink, OwnDurability
from matins.agent.prompt import PromptBuilder
from matins.agent.reply import accept_reply, empty_reply, keep_unfinished, misfit
from matins.agent.tools import search, toolsets_for
from matins.agent.tools.context import ToolContext
from matins.agent.transcript import Transcript
from matins.core.model.ids import new_token
from matins.core.settings.choice import Candidate, usable
from matins.core.steps.link import inside_worker
from matins.runs.attempt import Attempt, RunError
from matins.runs.run_thread import RunThread

pydantic_ai.BANNER_ENABLED = False

_MORE_TRIES = 2  # at an answer that fits its schema


def ask(
    attempt: Attempt, dependencies: Dependencies, candidates: list[Candidate], prompt_builder: PromptBuilder
) -> bool:
    """Returns whether the reply is silent."""
    job, settings, thread = attempt.job, attempt.settings.agent, RunThread(attempt)
    attempt.session.session_id = new_token()
    attempt.masker = attempt.masker.including([each.key for each in candidates if each.key])
    limits = UsageLimits(
        request_limit=job.max_turns or settings.max_turns,
        total_tokens_limit=job.max_tokens or settings.max_tokens,
    )
    with ExitStack() as cleanup:
        toolsets = toolsets_for(ToolContext(attempt, dependencies, thread, prompt_builder, cleanup))

        instructions, request = prompt_builder.instructions(), prompt_builder.request()
        transcript = Transcript(attempt, instructions)
        transcript.recall(history := _history(attempt, dependencies))
        models = usable(
            candidates,
            lambda each: BudgetedModel(each, attempt, dependencies.memory, thread, transcript),
            RunError,
        )
        schema = prompt_builder.schema
        agent = Agent(
            FallbackModel(*models) if len(models) > 1 else models[0],
            instructions=instructions,
            toolsets=[_as_one(name, each) for name, each in toolsets.items()],
            capabilities=[OwnDurability(), *search.of_the_model(attempt), *_instrumentation(attempt)],
            retries={"tools": 3, "output": _MORE_TRIES if schema else 0},
            model_settings=_effort(attempt),
        )

        @agent.output_validator
        async def ask_again_unless_it_fits(context: RunContext[None], reply: str) -> str:
            if schema and context.retry < _MORE_TRIES and (problem := misfit(schema, reply)):
                raise ModelRetry(f"Your reply does not fit the schema: {problem}")
            return reply

        async def converse() -> AgentRunResult[str]:
            inside_worker.set(AgentLink(attempt))
            async with AsyncExitStack() as servers:  # or each call would start its own
                for each in toolsets.values():
                    await servers.enter_async_context(each)
                with replay_scope():
                    return await agent.run(request, message_history=history, usage_limits=limits)

        try:
            result = thread.run(converse)
            attempt.answer = attempt.journal.latest
            transcript.asked(result.all_messages())
        except (exceptions.ModelEmptyResponseError, exceptions.OutputRetriesExceeded):
            attempt.answer = attempt.journal.latest
            raise empty_reply(attempt) from None
        except exceptions.FallbackExceptionGroup as group:
            raise as_failure(group.exceptions) from None
        except exceptions.ModelAPIError as error:
            raise as_failure([error]) from None
        except exceptions.UsageLimitExceeded as error:
            turns = f"{limits.request_limit} turns. To allow more, raise --max-turns"
            tokens = f"{limits.total_tokens_limit:,} tokens. To allow more, raise --max-tokens"
            raise RunError(
                f"The agent reached a limit of {turns if 'request_limit' in error.message else tokens}."
            ) from None
        except exceptions.UserError as error:
            raise search.explained(attempt, error) from None
        except exceptions.AgentRunError as error:
            attempt.answer = attempt.journal.latest
            raise RunError(f"The model's reply cannot be used: {error.message}", fault="model") from None
        finally:
            keep_unfinished(attempt, transcript.unfinished)
    if attempt.session.model != str(candidates[0]):
        attempt.note(f"{candidates[0]} failed, so {attempt.session.model} answered.")
    silent = accept_reply(attempt, result.output, schema, transcript.tools)
    attempt.call_store(partial(dependencies.conversations.keep, attempt.lease, result.all_messages_json()))
    return silent


def _instrumentation(attempt: Attempt) -> list[Instrumentation]:
    if attempt.trace.provider is None:
        return []
    without_content = InstrumentationSettings(
        tracer_provider=attempt.trace.provider,
        include_content=False,
        include_binary_content=False,
        include_model_request_parameters=False,
        include_message_history=False,
    )
    return [Instrumentation(settings=without_content)]


def _history(attempt: Attempt, dependencies: Dependencies) -> list[ModelMessage]:
    if not attempt.run.reply_to:
        return []
    said = attempt.call_store(partial(dependencies.conversations.before, attempt.run.id))
    return ModelMessagesTypeAdapter.validate_json(said)


def _as_one(name: str, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
    """So that a step records what the model is given, after our wrappers have masked and cut it."""

    async def get(_: object) -> AbstractToolset[Any]:
        return toolset

    return DynamicToolset(get, id=name, per_run_step=False)


def _effort(attempt: Attempt) -> ModelSettings:
    effort = attempt.job.reasoning_effort or attempt.settings.agent.reasoning_effort
    if effort is None:
        return {}
    # pydantic-ai drops its own setting for a model that it does not know, as most on a compatible server are.
    both = {"thinking": False if effort == "none" else effort, "openai_reasoning_effort": effort}
    return cast(ModelSettings, both)
