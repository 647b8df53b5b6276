"""A POST signed as Standard Webhooks says. `webhook-id` is the entry's id, so a receiver can drop repeats."""

import base64
import json
import os
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from urllib.parse import urlsplit

from pydantic import SecretStr

from matins.core.model.target import Target
from matins.core.model.time import rfc3339
from matins.core.model.values import check_url
from matins.core.settings import Settings
from matins.delivery.platforms import http
from matins.delivery.platforms.base import Adapter, Route, SendRequest, secret

# 404 is among them because tunnels and ingresses answer it while the service behind them restarts.
_PASSING = {404, 408, 409, 423, 425, 429}
_SHORTEST_SECRET = 24  # bytes, as Standard Webhooks asks


def new_secret() -> str:
    return "whsec_" + base64.b64encode(os.urandom(32)).decode()


def short_secrets(secrets: Mapping[str, SecretStr | None]) -> list[str]:
    return [
        f"platforms.webhook.{key} is only {size} bytes, so it could be guessed from a signed request. "
        "Use whsec_ and what `openssl rand -base64 32` prints."
        for key, value in secrets.items()
        if value
        and (size := len(secret(value).removeprefix("whsec_").rstrip("=")) * 3 // 4) < _SHORTEST_SECRET
    ]


class Webhook(Adapter):
    platform = "webhook"
    honours_key = True
    files_go = "listed"

    def __init__(self, settings: Settings, shared_secret: Callable[[], str]) -> None:
        super().__init__(settings)
        self._shared_secret = shared_secret

    def target(self, address: str) -> Target:
        url = check_url(address, ("http", "https"), "webhook:https://host/path")
        return Target(platform=self.platform, chat_id=url)

    def holds_credentials(self, target: Target) -> bool:
        return target.masked() != target

    def warnings(self, target: Target) -> list[str]:
        own = self._own_secrets(target)
        return short_secrets(own or {"secret": self.settings.platforms.webhook.secret})

    def route(self, target: Target, job_id: str) -> Route:
        return Route(f"{target} {job_id}", target.chat_id.partition("?")[0], urlsplit(target.chat_id).netloc)

    def send(self, request: SendRequest) -> str:
        from standardwebhooks import Webhook as Signer

        message, now = request.message, datetime.now(UTC)
        data: dict[str, object] = {"content": message.content, "metadata": message.metadata}
        if message.files:
            data["files"] = [
                each.model_dump() | {"url": request.file_urls[each.name]} for each in message.files
            ]
        if message.question:
            data["question"] = message.question.model_dump(mode="json")
        body = json.dumps({"type": message.type, "timestamp": rfc3339(request.created_at), "data": data})
        secrets = [*map(secret, self._own_secrets(request.target).values())] or [self._shared_secret()]
        headers = {
            "content-type": "application/json",
            "webhook-id": request.key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(Signer(each).sign(request.key, now, body) for each in secrets),
        }
        reply = http.request("POST", request.target.chat_id, self.timeout, content=body, headers=headers)
        if not reply.ok:
            raise reply.failure(passing=_PASSING)
        return f"HTTP {reply.status}"

    def _own_secrets(self, target: Target) -> dict[str, SecretStr | None]:
        """Those of the destinations that have this URL, by their keys in the settings."""
        if not (secrets := self.settings.platforms.webhook.secrets):
            return {}
        destinations = {name.casefold(): targets for name, targets in self.settings.destinations.items()}
        listed = re.compile(rf"(^|,)\s*(?i:webhook):\s*{re.escape(target.chat_id)}\s*(,|$)")
        return {
            f"secrets.{name}": value
            for name, value in secrets.items()
            if listed.search(destinations.get(name.casefold(), ""))
        }
