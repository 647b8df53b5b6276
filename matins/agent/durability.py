"""Makes an agent's model calls and tool calls steps. Our own agent and a user's both use this."""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextvars import ContextVar
from typing import Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

from pydantic_ai import RunContext
from pydantic_ai.agent import AbstractAgent, EventStreamHandler
from pydantic_ai.durable_exec import (
    JSON_CODEC,
    BaseDurabilityCapability,
    DurabilityEngineSpec,
    DurableOperationId,
    JournalCallableOperationBackend,
    ModelRequestId,
    RoleBasedOperationConfig,
    ToolsetCallToolId,
    record_durable_unit,
)
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.models import Model
from pydantic_ai.tools import ToolDefinition

from matins.core import run_context
from matins.core.errors import InputError
from matins.core.steps import channel, failures
from matins.core.steps.channel import as_bytes
from matins.core.steps.link import Link, Paused, call_journal, current_link, whereabouts
from matins.core.steps.python import digest, sleep

_OUTCOME_UNKNOWN = (
    "The run was interrupted during this call, so its outcome is unknown: it may or may not have taken effect. "
    "Check before you repeat it."
)


class _ToolCall(NamedTuple):
    call: ToolCallPart
    only_reads: bool


_tool_call: ContextVar[_ToolCall | None] = ContextVar("tool call", default=None)
_under_way: WeakKeyDictionary[Link, int] = WeakKeyDictionary()  # conversations


class MatinsDurability(BaseDurabilityCapability[Any]):
    """Inside a run, records each model call and tool call, so that a later attempt repeats none that has finished.

    A tool call that was cut off is repeated only if the tool is named in `read_only`, or is an MCP tool that says it
    only reads. Otherwise the model is told that its outcome is unknown. Outside a run, this does nothing.
    """

    engine_spec: ClassVar[DurabilityEngineSpec] = DurabilityEngineSpec(
        engine_name="Matins",
        durable_unit_noun="step",
        durable_container_noun="run",
        codec=JSON_CODEC,
        control_flow_error_types=(Paused,),
    )

    def __init__(
        self,
        *,
        name: str | None = None,
        read_only: Collection[str] = (),
        models: Mapping[str, Model] | None = None,
        event_stream_handler: EventStreamHandler[Any] | None = None,
    ) -> None:
        super().__init__(models=models, event_stream_handler=event_stream_handler, name=name)
        self._read_only = frozenset([read_only] if isinstance(read_only, str) else read_only)

    def for_agent(self, agent: AbstractAgent[Any, Any]) -> Any:
        self.name = self.name or ("" if agent.name else "agent")
        return super().for_agent(agent)

    @property
    def in_durable_context(self) -> bool:
        return current_link() is not None

    def get_durable_operation_backend(self) -> "_Backend":
        config = RoleBasedOperationConfig[tuple[()]](model=(), event=(), capability=(), tool=())
        return _Backend(agent_name=self.name, default_model_id=self.default_model_id, config=config)

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> Any:
        """Each conversation's steps are counted apart, under a step of its own, so that several can go side by side."""
        if (link := current_link()) is None:
            return await super().wrap_run(ctx, handler=handler)
        heading = self._heading(link, ctx.prompt)
        _under_way[link] = _under_way.get(link, 0) + 1
        try:
            with run_context.extended({channel.STEP_KEY: heading}):
                return await super().wrap_run(ctx, handler=handler)
        finally:
            _under_way[link] -= 1

    def _heading(self, link: Link, prompt: object) -> str:
        """Not awaited, so that conversations which are started together are counted in order."""
        parent, caller, _ = whereabouts(link)
        # pydantic-ai calls this in a task of its own, which says nothing of who else may be calling.
        alone = threading.get_ident() == link.main_thread and not _under_way.get(link)
        name, flags = as_bytes(self.name), b"heading" if alone else b"heading unordered"
        return call_journal(link, b"begin", b"conversation", name, parent, digest(prompt), caller, flags)[
            1
        ].decode()

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any, handler: Any
    ) -> Any:
        hints = (tool_def.metadata or {}).get("annotations") or {}
        only_reads = (
            tool_def.name in self._read_only or hints.get("readOnlyHint") or hints.get("read_only_hint")
        )
        token = _tool_call.set(_ToolCall(call, bool(only_reads)))
        try:
            return await super().wrap_tool_execute(
                ctx, call=call, tool_def=tool_def, args=args, handler=handler
            )
        finally:
            _tool_call.reset(token)

    async def durable_sleep(self, seconds: float) -> None:
        await asyncio.to_thread(sleep, seconds)


class _Backend(JournalCallableOperationBackend[tuple[()]]):
    async def execute(
        self,
        *,
        operation_id: DurableOperationId,
        name: str,
        body: Callable[[], Awaitable[object]],
        cache_key: tuple[object, ...],
        config: tuple[()],
    ) -> object:
        if (link := current_link()) is None:
            return await body()
        parent, caller, _ = whereabouts(link)
        # Those of one conversation are told apart by their kind. Of a tool call, that has the model's id for it.
        kind, shown, arguments, flags = name, name.partition("__")[2], digest(cache_key), b""
        if isinstance(operation_id, ModelRequestId):
            kind, shown, arguments = "model", "model", b""
        elif isinstance(operation_id, ToolsetCallToolId) and (tool := _tool_call.get()):
            kind, shown = f"tool {tool.call.tool_call_id}", tool.call.tool_name
            flags = b"" if tool.only_reads else b"once"
        begin = (b"begin", as_bytes(kind), as_bytes(shown[:200]), parent, arguments, caller, flags)
        verdict, key, value = await asyncio.to_thread(call_journal, link, *begin)
        record_durable_unit(executed=verdict != b"ok")  # a replayed call gets no second span
        if verdict == b"unknown":
            raise ToolFailed(_OUTCOME_UNKNOWN)
        if verdict == b"error":
            if (error := failures.restored(value)) is not None:
                raise error
            await asyncio.to_thread(call_journal, link, b"again", key, caller, b"")
        return json.loads(value if verdict == b"ok" else await _recorded(link, key, shown, body))


async def _recorded(link: Link, key: bytes, name: str, body: Callable[[], Awaitable[object]]) -> bytes:
    try:
        with run_context.extended({channel.STEP_KEY: key.decode()}):
            payload = await body()
        if len(value := json.dumps(payload).encode()) > channel.MAX_VALUE:
            raise InputError(f"The value of step {name!r} {channel.TOO_LARGE}")
    except Exception as error:
        said = as_bytes(failures.described(error))
        await asyncio.to_thread(call_journal, link, b"end", key, b"error", failures.kept(error), said)
        raise
    except BaseException:
        asyncio.get_running_loop().run_in_executor(None, link.request, b"leave", key)
        raise
    await asyncio.to_thread(call_journal, link, b"end", key, b"ok", value, as_bytes(_gist(payload)[:4000]))
    return value


def _gist(payload: object) -> str:
    """What a model said or a tool gave, without what pydantic-ai wraps around it."""
    if not isinstance(payload, dict):
        return ""
    if isinstance(parts := payload.get("parts"), list):
        said = (
            part.get("tool_name") or part.get("content")
            for part in parts
            if part.get("part_kind") != "thinking"
        )
        return " ".join(str(each) for each in said if each)
    return str(payload.get("result") or payload.get("message") or "")
