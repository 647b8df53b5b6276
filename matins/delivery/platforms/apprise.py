"""Apprise, for its long tail of services. It cannot tell a permanent failure from a passing one."""

import re
from importlib.util import find_spec

from matins.core.model.base import did_you_mean
from matins.core.model.target import Target
from matins.delivery.platforms.base import Adapter, Route, SendRequest, secret
from matins.delivery.platforms.errors import RejectedError, TransientError, UnknownOutcomeError

_MENTION = re.compile(r"@(?=everyone|here|channel|room|all\b)|<(?=[!@])", re.IGNORECASE)


class Apprise(Adapter):
    platform = "apprise"

    def target(self, address: str) -> Target:
        services = self.settings.platforms.apprise
        names = {name.casefold(): name for name in services}
        if address.casefold() not in names:
            hint = did_you_mean(address, services).rstrip("?")
            raise ValueError(
                f'write apprise:NAME, and put NAME = "URL" under [platforms.apprise]{hint and "." + hint}'
            )
        return Target(platform=self.platform, chat_id=names[address.casefold()])

    def lacks(self, target: Target) -> str | None:
        if target.chat_id not in self.settings.platforms.apprise:
            return f"{target.chat_id} under [platforms.apprise]"
        return None if find_spec("apprise") else "the apprise extra: pip install '.[apprise]' in the checkout"

    def route(self, target: Target, job_id: str) -> Route:
        return Route(str(target), str(target))

    def send(self, request: SendRequest) -> str:
        import apprise

        name, message = request.target.chat_id, request.message
        service = apprise.Apprise.instantiate(secret(self.settings.platforms.apprise[name]))
        if service is None:
            raise RejectedError(f"Apprise cannot read the URL of {name} under [platforms.apprise]")
        service.overflow_mode = apprise.OverflowMode.SPLIT
        service.socket_connect_timeout = service.socket_read_timeout = self.timeout
        # We cannot turn a service's mentions off from here, so a zero-width space breaks them.
        title, body = (
            _MENTION.sub("\\g<0>\u200b", text) for text in (message.title, message.content + request.note)
        )
        body_format = apprise.NotifyFormat.MARKDOWN if message.markdown else apprise.NotifyFormat.TEXT
        result = apprise.Apprise(service).notify(body, title=title, body_format=body_format)
        if result:
            return "Apprise reports success"
        # Its log text is left out, since it can quote the service's URL.
        kind = TransientError if result.status.name == "FAILURE" else UnknownOutcomeError
        raise kind(f"Apprise reports {result.status.name.lower()}, and does not say whether that will pass")
