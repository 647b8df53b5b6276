"""`send_message`, which goes through the delivery queue like any result."""

from itertools import count
from typing import Any

from pydantic_ai.toolsets import AbstractToolset

from matins import context
from matins.client.trust import configured_targets, known_names
from matins.errors import InputError
from matins.model.base import well_formed
from matins.model.ids import derive
from matins.model.run import Result
from matins.model.target import Target
from matins.worker.agent.tools.kit import Kit

_MOST_SENDS = 20


def toolset(kit: Kit) -> AbstractToolset[Any]:
    attempt, backend, sends = kit.attempt, kit.attempt.backend, count(1)

    def send_message(target: str, text: str) -> str:
        # The run's variables name its first target; a job may have more.
        first = context._place("DELIVER")
        own = [Target.model_validate(first | {"thread_id": first["thread_id"] or None}), *attempt.targets]
        wanted = configured_targets(backend, target, attempt.job.origin, also=own)
        if not (others := [each for each in wanted if each not in own]):
            return "Not sent: your final reply is delivered there anyway. Put what you want to say in that reply."
        if not text.strip() or (number := next(sends)) > _MOST_SENDS:
            raise InputError(f"A message needs text, and a run can send {_MOST_SENDS} at most.")
        body = attempt.masker.values(well_formed(text))
        result = Result("ok", markdown=True, session=attempt.session)
        which = derive(number, body)  # a re-run that says the same again sends nothing new
        attempt.act(
            backend.composer.say(attempt.job, attempt.run, result, "run.message", body, others, which)
        )
        skipped = (
            " Your own delivery target was left out: your final reply goes there." if others != wanted else ""
        )
        return (
            f"Queued for {', '.join(each.label for each in others)}. It is retried until it arrives.{skipped}"
        )

    send_message.__doc__ = (
        "Send a message to somewhere other than where your final reply goes. "
        f"The target is one of: {', '.join(known_names(backend))}."
    )
    return kit.offer(send_message)
