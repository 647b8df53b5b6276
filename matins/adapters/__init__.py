"""Adapters: one module a platform, with its addresses, its limits and `send`."""

from collections.abc import Callable

from matins.adapters.base import Adapter
from matins.adapters.webhook import Webhook
from matins.settings import Settings


def load_adapters(settings: Settings, webhook_secret: Callable[[], str]) -> dict[str, Adapter]:
    return {"webhook": Webhook(settings, webhook_secret)}
