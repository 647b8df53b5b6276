"""Notes that a job keeps from one run to the next."""

from functools import partial
from typing import Any

from pydantic_ai.toolsets import AbstractToolset

from matins.agent.tools.context import ToolContext
from matins.core.errors import InputError

_ROOM, _MOST = 16_000, 100  # characters in all, and notes


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    attempt = context.attempt
    memory = context.dependencies.memory
    job_id = context.attempt.run.job_id
    notes = attempt.call_store(partial(memory.recall, job_id, "note"))
    if notes:
        context.prompt_builder.add(
            "Your notes from earlier runs", "\n".join(f"- {name}: {text}" for name, text in notes.items())
        )

    def save_note(name: str, text: str) -> str:
        """Keep a note for this job's later runs, which are shown all its notes. Empty text deletes the note."""
        after = {key: value for key, value in {**notes, name: text}.items() if value}
        if len(after) > _MOST or sum(len(key) + len(value) for key, value in after.items()) > _ROOM:
            raise InputError(
                f"There is room for {_MOST} notes and {_ROOM} characters. Shorten or delete some."
            )
        if not attempt.run.trial:
            attempt.call_store(partial(memory.remember, job_id, "note", name, attempt.masker.values(text)))
        notes[name] = text
        return "Saved." if text else "Deleted."

    return context.offer(save_note)
