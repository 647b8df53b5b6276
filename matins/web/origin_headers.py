"""The delivery headers, by which a bridge names the chat that it fronts."""

from collections.abc import Mapping

from matins.core.errors import ForbiddenError, InputError
from matins.core.model.base import quoted
from matins.core.model.target import Target
from matins.delivery.platforms.registry import Adapters

_PARTS = ("Platform", "Chat-Id", "Thread-Id")
HEADERS = [f"X-Matins-Delivery-{part}" for part in _PARTS]

_NO_CHATS = ("webhook", "apprise")  # an origin is trusted as a destination, so it must not be a raw URL


def origin_in(headers: Mapping[str, str], adapters: Adapters, *, allow_urls: bool = False) -> Target | None:
    """One native destination, a platform alone, or None. `headers` has its names in lower case."""
    ours, theirs = (
        [headers.get(f"x-{maker}-delivery-{part.lower()}", "").strip() for part in _PARTS]
        for maker in ("matins", "hermes")
    )
    if any(ours) and any(theirs) and ours != theirs:
        raise InputError(
            "The X-Matins and X-Hermes headers name different chats. Send one set.", field=HEADERS[0]
        )
    platform, chat, thread = ours if any(ours) else theirs
    if not (platform or chat or thread):
        return None
    if not platform:
        raise InputError("it is missing. A chat needs its platform.", field=HEADERS[0])
    adapter = None if platform.casefold() in _NO_CHATS else adapters.get(platform.casefold())
    if adapter is None:
        choices = ", ".join(name for name in adapters.names() if name not in _NO_CHATS)
        raise InputError(
            f"{quoted(platform)} is not a platform with chats. Choose from: {choices}.", field=HEADERS[0]
        )
    if not chat:
        if thread:
            raise InputError("A thread needs its chat. Send that too.", field=HEADERS[1])
        return Target(platform=adapter.platform, chat_id="")
    for header, value in zip(HEADERS[1:], (chat, thread), strict=True):
        # A plug-in may take a URL with no scheme, or join a chat `https` and its thread with a colon.
        if ("://" in value or value.startswith("//")) and not allow_urls:
            raise ForbiddenError(
                "it is a URL, which only an admin may name, and not over MCP. Send an id.", field=header
            )

    # The chat alone, and then with its thread; each must read back as sent, or an id could carry another inside it.
    for header, thread_id in ((HEADERS[1], None), (HEADERS[2], thread or None)):
        wanted = Target(platform=adapter.platform, chat_id=chat, thread_id=thread_id)
        try:
            if adapter.target(str(wanted).partition(":")[2]) != wanted:
                raise ValueError("each header holds one id")
        except ValueError as error:
            raise InputError(f"{quoted(wanted.label)} is not a destination: {error}.", field=header) from None
    return wanted
