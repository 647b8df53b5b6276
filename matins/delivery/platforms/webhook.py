"""A POST signed as Standard Webhooks says. `webhook-id` is the entry's id, so a receiver can drop repeats."""

import base64
import json
import os
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlsplit

from matins.core.model.target import Target
from matins.core.model.time import rfc3339
from matins.core.model.values import check_url
from matins.core.settings import Settings
from matins.delivery.platforms import http
from matins.delivery.platforms.base import Adapter, Route, SendRequest

# 404 is among them because tunnels and ingresses answer it while the service behind them restarts.
_PASSING = {404, 408, 409, 423, 425, 429}


def new_secret() -> str:
    return "whsec_" + base64.b64encode(os.urandom(32)).decode()


class Webhook(Adapter):
    platform = "webhook"
    honours_key = True

    def __init__(self, settings: Settings, secret: Callable[[], str]) -> None:
        super().__init__(settings)
        self._secret = secret

    def target(self, address: str) -> Target:
        url = check_url(address, ("http", "https"), "webhook:https://host/path")
        return Target(platform=self.platform, chat_id=url)

    def holds_credentials(self, target: Target) -> bool:
        return target.masked() != target

    def route(self, target: Target, job_id: str) -> Route:
        return Route(f"{target} {job_id}", target.chat_id.partition("?")[0], urlsplit(target.chat_id).netloc)

    def send(self, request: SendRequest) -> str:
        from standardwebhooks import Webhook as Signer

        message, now = request.message, datetime.now(UTC)
        data = {"content": message.content, "metadata": message.metadata}
        body = json.dumps({"type": message.type, "timestamp": rfc3339(request.created_at), "data": data})
        headers = {
            "content-type": "application/json",
            "webhook-id": request.key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Signer(self._secret()).sign(request.key, now, body),
        }
        reply = http.request("POST", request.target.chat_id, self.timeout, content=body, headers=headers)
        if not reply.ok:
            raise reply.failure(passing=_PASSING)
        return f"HTTP {reply.status}"
