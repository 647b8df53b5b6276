"""Apprise, for its long tail of services. It cannot tell a permanent failure from a passing one."""

import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from matins.core.model.base import did_you_mean
from matins.core.model.entry import Message, Pace
from matins.core.model.target import Target
from matins.core.model.time import SECOND
from matins.delivery.platforms.base import Adapter, Route, SendRequest, secret
from matins.delivery.platforms.errors import RejectedError, TransientError, UnknownOutcomeError
from matins.delivery.text.lines import Line
from matins.delivery.text.marks import CommonMark
from matins.delivery.text.message import lines_of
from matins.delivery.text.render import plain
from matins.delivery.text.split import split

_ROOM_FOR_NOTE, _LEAST_ROOM = 30, 60
_MENTION = re.compile(r"@(?=everyone|here|channel|room|all\b)|<(?=[!@])", re.IGNORECASE)


class Apprise(Adapter):
    platform = "apprise"
    shows_subject = True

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

    def paces(self, target: Target) -> list[Pace]:
        gap = int(
            self._service(target).request_rate_per_sec * SECOND
        )  # despite its name, seconds between two
        return [Pace(str(target), gap)] if gap > 0 else []

    def parts(self, message: Message) -> Iterator[Sequence[Line]]:
        """Apprise could split it too, but within one call, which a retry would have to repeat whole."""
        service = self._service(message.target)
        # The title takes of the body's room
        titled = service.title_maxlen <= 0 or service.overflow_amalgamate_title
        room = max(service.body_maxlen - _ROOM_FOR_NOTE - titled * (len(message.subject) + 16), _LEAST_ROOM)
        most_lines = max(service.body_max_line_count - 3, 1) if service.body_max_line_count else room

        def within_limits(text: str) -> bool:
            return service.body_maxlen <= 0 or (
                len(_unmentioned(text)) <= room and text.count("\n") < most_lines
            )

        if within_limits(message.content):
            return iter([()])
        return split(lines_of(message), lambda lines: within_limits(_text(lines, message.markdown)), room)

    def send(self, request: SendRequest) -> str:
        import apprise

        message, service = request.message, self._service(request.target)
        # Turning a part into HTML can still make it too long
        service.overflow_mode = apprise.OverflowMode.SPLIT
        service.socket_connect_timeout = service.socket_read_timeout = self.timeout
        text = _text(request.lines, message.markdown) if request.lines else message.content
        result = apprise.Apprise(service).notify(
            _unmentioned(text + request.note),
            title=_unmentioned(message.subject),
            notify_type=apprise.NotifyType.FAILURE if message.is_alert else apprise.NotifyType.INFO,
            body_format=apprise.NotifyFormat.MARKDOWN if message.markdown else apprise.NotifyFormat.TEXT,
        )
        if result:
            return "Apprise reports success"
        # Its log text is left out, since it can quote the service's URL.
        kind = TransientError if result.status.name == "FAILURE" else UnknownOutcomeError
        raise kind(f"Apprise reports {result.status.name.lower()}, and does not say whether that will pass")

    def _service(self, target: Target) -> Any:
        import apprise

        service = apprise.Apprise.instantiate(secret(self.settings.platforms.apprise[target.chat_id]))
        if service is None:
            raise RejectedError(f"Apprise cannot read the URL of {target.chat_id} under [platforms.apprise]")
        return service


def _text(lines: Sequence[Line], markdown: bool) -> str:
    return CommonMark().render(lines) if markdown else plain(lines)


def _unmentioned(text: str) -> str:
    """We cannot turn a service's mentions off from here, so a zero-width space breaks them."""
    return _MENTION.sub("\\g<0>\u200b", text)
