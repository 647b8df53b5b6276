"""Sending a text straight away, to try a destination."""

from matins.client.base import ClientBase, reference
from matins.errors import InputError
from matins.model.base import well_formed
from matins.model.entry import Receipt


class SendingMethods(ClientBase):
    def send(self, target: str, text: str, *, markdown: bool = False) -> list[Receipt]:
        """Send from this process, once, with no entry and no retry. Returns what each place answered."""
        from matins.results.immediate import send_now

        self._open()
        routing = self._backend.router.checked([reference(target)])
        if routing.nowhere or not routing.targets:
            raise InputError(
                " ".join(routing.nowhere) or "`local` sends nothing. Name a target, such as ntfy:TOPIC."
            )
        if not text.strip():
            raise InputError("There is nothing to send. Give some text.")
        return [send_now(self._backend, each, well_formed(text), markdown) for each in routing.targets]
