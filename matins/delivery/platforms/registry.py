"""Finds a platform's adapter. Each is loaded on first use."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING

from matins.core.settings import Settings
from matins.core.settings.live import LiveSettings

if TYPE_CHECKING:
    from matins.delivery.platforms.base import Adapter

_BUILT_IN = {
    "telegram": "telegram.Telegram",
    "slack": "slack.Slack",
    "discord": "discord.Discord",
    "matrix": "matrix.Matrix",
    "ntfy": "ntfy.Ntfy",
    "email": "mail.Mail",
    "apprise": "apprise.Apprise",
    "webhook": "webhook.Webhook",
}


class Adapters:
    def __init__(self, settings: LiveSettings, webhook_secret: Callable[[], str]) -> None:
        self._settings, self._webhook_secret = settings, webhook_secret
        self._loaded: dict[str, Adapter] = {}

    @cached_property
    def _plugins(self) -> dict[str, EntryPoint]:
        return {each.name.casefold(): each for each in entry_points(group="matins.adapters")}

    def names(self) -> list[str]:
        return list({**_BUILT_IN, **self._plugins})

    def get(self, platform: str) -> Adapter | None:
        settings, adapter = self._settings.current, self._loaded.get(platform)
        if (adapter is None or adapter.settings is not settings) and (
            adapter := self._load(platform, settings)
        ):
            self._loaded[platform] = adapter
        return adapter

    def _load(self, platform: str, settings: Settings) -> Adapter | None:
        if platform in _BUILT_IN:
            module, _, name = _BUILT_IN[platform].partition(".")
            extra = [self._webhook_secret] if platform == "webhook" else []
            adapter: Adapter = getattr(import_module(f"matins.delivery.platforms.{module}"), name)(
                settings, *extra
            )
            return adapter
        if platform in self._plugins:
            from matins.delivery.platforms.plugin import Plugin

            return Plugin(settings, self._plugins[platform])
        return None
