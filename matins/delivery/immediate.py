"""Sends a text straight away: once, with no entry and no retry."""

import time
from datetime import UTC, datetime
from pathlib import Path

from matins.core.model.entry import Message, Receipt
from matins.core.model.file import File
from matins.core.model.ids import new_token
from matins.core.model.secrets import Masker
from matins.core.model.target import Target
from matins.delivery.attachments import LocalAttachments
from matins.delivery.platforms.base import SendRequest
from matins.delivery.platforms.errors import SendError
from matins.delivery.platforms.registry import Adapters
from matins.delivery.transmission import PacedError, Progress, Transmission
from matins.store.pacing import Pacing


def send_now(
    adapters: Adapters,
    pacing: Pacing,
    masker: Masker,
    target: Target,
    text: str,
    markdown: bool,
    files: dict[File, Path],
) -> Receipt:
    message = Message(
        type="test",
        target=target,
        title="Matins",
        heading="",
        body=text,
        markdown=markdown,
        metadata={"thread_id": target.thread_id} if target.thread_id else {},
        context={},
        files=list(files),
    )
    request = SendRequest(message, target, new_token(), datetime.now(UTC), rich=markdown)
    transmission = Transmission(adapters, pacing, request, Progress(), attachments=LocalAttachments(files))
    while True:
        try:
            answer = transmission.deliver()
            return Receipt(target=target.label, outcome="sent", answer=transmission.warning or answer)
        except PacedError as paced:
            time.sleep(paced.wait / 1000)
        except SendError as error:
            return Receipt(target=target.label, outcome=error.outcome, answer=masker.everything(str(error)))
