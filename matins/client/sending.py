"""Sending a text straight away, to try a destination."""

import time
from datetime import UTC, datetime

from matins.adapters.base import Parcel
from matins.adapters.errors import SendError
from matins.client.base import ClientBase, reference
from matins.errors import InputError
from matins.model.base import well_formed
from matins.model.entry import Message, Receipt
from matins.model.ids import new_token
from matins.model.target import Target
from matins.results.courier import Courier, PacedError, Progress


class SendingMethods(ClientBase):
    def send(self, target: str, text: str, *, markdown: bool = False) -> list[Receipt]:
        """Send from this process, once, with no entry and no retry. Returns what each place answered."""
        self._open()
        routing = self._backend.router.checked([reference(target)])
        if routing.nowhere or not routing.targets:
            raise InputError(
                " ".join(routing.nowhere) or "`local` sends nothing. Name a target, such as ntfy:TOPIC."
            )
        if not text.strip():
            raise InputError("There is nothing to send. Give some text.")
        return [self._send_to(each, well_formed(text), markdown) for each in routing.targets]

    def _send_to(self, target: Target, text: str, markdown: bool) -> Receipt:
        backend = self._backend
        message = Message(
            type="test",
            target=target,
            title="Matins",
            heading="",
            body=text,
            markdown=markdown,
            metadata={"thread_id": target.thread_id} if target.thread_id else {},
            context={},
        )
        parcel = Parcel(message, target, new_token(), datetime.now(UTC), rich=markdown)
        courier = Courier(backend.adapters, backend.store.pacing, parcel, Progress())
        while True:
            try:
                answer = courier.deliver()
                return Receipt(target=target.label, outcome="sent", answer=courier.warning or answer)
            except PacedError as paced:
                time.sleep(paced.wait / 1000)
            except SendError as error:
                return Receipt(
                    target=target.label, outcome=error.outcome, answer=backend.masker.everything(str(error))
                )
