"""A shell, which runs as a job's own commands do."""

from typing import Any

from pydantic_ai.toolsets import AbstractToolset

from matins.agent.tools.context import LONGEST_ANSWER, ToolContext
from matins.core.errors import InputError
from matins.runs.capture import Capture
from matins.runs.process.child import run_process


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    def shell(command: str) -> str:
        """Run a shell command in the job's workdir, and get its exit code and output."""
        if "\0" in command or len(command) > 32_000:
            raise InputError("The command is too long, or holds a NUL character.")
        said = Capture(LONGEST_ANSWER, context.attempt.masker.secrets)
        code = run_process(context.attempt, ["/bin/sh", "-c", command], output=said, stderr=said)
        return f"Exit code {code}\n{said.text()}"

    return context.offer(shell)
