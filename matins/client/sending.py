"""Sending a text straight away, to try a destination."""

from matins.client.arguments import reference
from matins.client.base import ClientBase
from matins.core.distribution import require_extra
from matins.core.errors import InputError
from matins.core.model.base import well_formed
from matins.core.model.entry import Receipt


class SendingMethods(ClientBase):
    def send(self, target: str, text: str, *, markdown: bool = False) -> list[Receipt]:
        """Send from this process, once, with no entry and no retry. Returns what each place answered."""
        from matins.delivery.immediate import send_now

        if markdown:
            require_extra("markdown", "Sending Markdown")
        self._lookup.open()
        routing = self._router.checked([reference(target)])
        if routing.nowhere or not routing.targets:
            raise InputError(
                " ".join(routing.nowhere) or "`local` sends nothing. Name a target, such as ntfy:TOPIC."
            )
        if not text.strip():
            raise InputError("There is nothing to send. Give some text.")
        return [
            send_now(
                self._adapters, self._store.pacing, self._settings.masker, each, well_formed(text), markdown
            )
            for each in routing.targets
        ]
