"""Sends a text straight away: once, with no entry and no retry."""

import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from matins.adapters.base import Parcel
from matins.adapters.errors import SendError
from matins.model.entry import Message, Receipt
from matins.model.ids import new_token
from matins.model.target import Target
from matins.results.courier import Courier, PacedError, Progress

if TYPE_CHECKING:
    from matins.backend import Backend


def send_now(backend: "Backend", target: Target, text: str, markdown: bool) -> Receipt:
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
