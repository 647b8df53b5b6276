"""`send_message`, which goes through the delivery queue like any result."""

from itertools import count
from typing import Any

from pydantic_ai.toolsets import AbstractToolset

from matins.agent.tools.context import ToolContext
from matins.core import run_context
from matins.core.errors import InputError
from matins.core.model.base import well_formed
from matins.core.model.ids import derive
from matins.core.model.run import Result
from matins.core.model.target import Target

_MOST_SENDS = 20


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    attempt, sends = context.attempt, count(1)
    router, composer = context.dependencies.router, context.dependencies.composer

    def send_message(target: str, text: str) -> str:
        # The run's variables name its first target; a job may have more.
        first = run_context.chat("DELIVER")
        own = [Target.model_validate(first | {"thread_id": first["thread_id"] or None}), *attempt.targets]
        wanted = router.configured(target, attempt.job.origin, also=own)
        if not (others := [each for each in wanted if each not in own]):
            return "Not sent: your final reply is delivered there anyway. Put what you want to say in that reply."
        if not text.strip() or (number := next(sends)) > _MOST_SENDS:
            raise InputError(f"A message needs text, and a run can send {_MOST_SENDS} at most.")
        body = attempt.masker.values(well_formed(text))
        result = Result("ok", markdown=True, session=attempt.session)
        which = derive(number, body)  # a re-run that says the same again sends nothing new
        attempt.send(composer.say(attempt.job, attempt.run, result, "run.message", body, others, which))
        skipped = (
            " Your own delivery target was left out: your final reply goes there." if others != wanted else ""
        )
        return (
            f"Queued for {', '.join(each.label for each in others)}. It is retried until it arrives.{skipped}"
        )

    send_message.__doc__ = (
        "Send a message to somewhere other than where your final reply goes. "
        f"The target is one of: {', '.join(router.known_names())}."
    )
    return context.offer(send_message)
