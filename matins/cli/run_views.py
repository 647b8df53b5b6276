"""A run's output and its fate, as the terminal shows them."""

import sys
import time
from typing import TYPE_CHECKING

from matins.cli.terminal import state, tell
from matins.client.pages import Pages
from matins.model.run import Output, Run

if TYPE_CHECKING:
    from matins.client import Matins

_PATIENCE = 2.0  # seconds for which a first send is waited for


class Printer:
    """A line that the output leaves open is ended on stderr, so that a pipe gets the output as it is."""

    def __init__(self) -> None:
        self._mid_line = False
        self._stderr_shown = False

    def show(self, piece: Output) -> None:
        if piece.output:
            sys.stdout.buffer.write(piece.output.encode())
            sys.stdout.buffer.flush()
            self._mid_line = not piece.output.endswith("\n")
        if piece.stderr:
            self.end_line()
            sys.stderr.buffer.write(piece.stderr.encode())
            sys.stderr.buffer.flush()
            self._stderr_shown = True

    def end_line(self) -> None:
        if self._mid_line:
            print(file=sys.stderr, flush=True)
            self._mid_line = False

    def unsaid(self, run: Run) -> str:
        """The run's error, without its quote of the stderr that has just been printed."""
        error = run.error or ""
        return error.partition("\n")[0] if self._stderr_shown else error


def tell_deliveries(matins: "Matins", run: Run) -> None:
    pages, deadline = Pages(matins), time.monotonic() + _PATIENCE
    entries = pages.deliveries_of(run.id)
    sending = entries and any(role.kind == "deliver" for role in matins._backend.store.fleet.roles())
    while (
        sending
        and time.monotonic() < deadline
        and any(each.state in ("pending", "sending") for each in entries)
    ):
        time.sleep(0.05)
        entries = pages.deliveries_of(run.id)
    for entry in entries:
        tell(f"To {entry.target}:", state(entry.state, "."), entry.last_error)
