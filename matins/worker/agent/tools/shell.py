"""A shell, which runs as a job's own commands do."""

from typing import Any

from pydantic_ai.toolsets import AbstractToolset

from matins.errors import InputError
from matins.worker.agent.tools.kit import LONGEST_ANSWER, Kit
from matins.worker.capture import Capture
from matins.worker.process import run_process


def toolset(kit: Kit) -> AbstractToolset[Any]:
    def shell(command: str) -> str:
        """Run a shell command in the job's workdir, and get its exit code and output."""
        if "\0" in command or len(command) > 32_000:
            raise InputError("The command is too long, or holds a NUL character.")
        said = Capture(LONGEST_ANSWER, kit.attempt.masker.secrets)
        code = run_process(kit.attempt, ["/bin/sh", "-c", command], output=said, stderr=said)
        return f"Exit code {code}\n{said.text()}"

    return kit.offer(shell)
