"""What differs for the built-in agent: it shares its event loop with other runs, and its tools are read afresh."""

import asyncio
from dataclasses import replace

from matins.agent.durability import MatinsDurability
from matins.core.model.values import TOOLS
from matins.core.steps.link import Link, Paused
from matins.runs.journal_access import DirectLink

_READ_ONLY = ("list_files", "read_file", "web_fetch", "web_search", "list_jobs", "ask", *TOOLS["history"])


class OwnDurability(MatinsDurability):
    engine_spec = replace(MatinsDurability.engine_spec, journal_discovery=False)

    def __init__(self) -> None:
        super().__init__(name="agent", read_only=_READ_ONLY)

    def _heading(self, link: Link, prompt: object) -> str:
        return ""  # its conversation is the run's only one


class AgentLink(DirectLink):
    def request(self, *fields: bytes) -> list[bytes]:
        attempt = self._attempt
        if attempt.stop_reason and fields[2:3] == (b"error",):  # it did not fail: it was cut off
            raise asyncio.CancelledError
        try:
            return super().request(*fields)
        except Paused:
            attempt.stop("paused" if attempt.journal.pause else attempt.stop_reason or "taken back")
            raise asyncio.CancelledError from None
