"""A POST signed as Standard Webhooks says. `webhook-id` is the entry's id, so a receiver can drop repeats."""

import base64
import json
import os
from collections.abc import Callable
from datetime import UTC, datetime

from matins.adapters.base import Adapter, PermanentError, Route, TransientError, WaitError
from matins.model.entry import Entry, Message
from matins.model.target import Target
from matins.model.time import rfc3339
from matins.settings import Settings
from matins.settings.values import check_url

# 404 is among them because tunnels and ingresses answer it while the service behind them restarts.
_PASSING = {404, 408, 409, 423, 425, 429}


def new_secret() -> str:
    return "whsec_" + base64.b64encode(os.urandom(32)).decode()


class Webhook(Adapter):
    def __init__(self, settings: Settings, secret: Callable[[], str]) -> None:
        self._timeout = settings.delivery.timeout.total_seconds()
        self._secret = secret

    def target(self, address: str) -> Target:
        return Target(
            platform="webhook", chat_id=check_url(address, ("http", "https"), "webhook:https://host/path")
        )

    def route(self, target: Target, job_id: str) -> Route:
        return Route(f"{target} {job_id}", target.chat_id.partition("?")[0])

    def send(self, entry: Entry, message: Message) -> str:
        from standardwebhooks import Webhook as Signer

        from matins.adapters.http import request

        data = {"content": message.content, "metadata": message.metadata}
        body = json.dumps({"type": message.type, "timestamp": rfc3339(entry.created_at), "data": data})
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": entry.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Signer(self._secret()).sign(entry.id, now, body),
        }
        reply = request("POST", message.target.chat_id, self._timeout, content=body, headers=headers)
        if reply.ok:
            return f"HTTP {reply.status}"
        if 300 <= reply.status < 400:
            raise PermanentError(f"HTTP {reply.status}: redirects are not followed; deliver to the final URL")
        if reply.status < 500 and reply.status not in _PASSING:
            raise PermanentError(str(reply))
        if (seconds := reply.retry_after()) is not None:
            raise WaitError(str(reply), seconds)
        raise TransientError(str(reply))
