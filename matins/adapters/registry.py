"""Finds a platform's adapter. Each is loaded on first use."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING

from matins.settings import Settings

if TYPE_CHECKING:
    from matins.adapters.base import Adapter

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
    def __init__(self, settings: Settings, webhook_secret: Callable[[], str]) -> None:
        self._settings, self._webhook_secret = settings, webhook_secret
        self._loaded: dict[str, Adapter] = {}

    @cached_property
    def _plugins(self) -> dict[str, EntryPoint]:
        return {each.name.casefold(): each for each in entry_points(group="matins.adapters")}

    def names(self) -> list[str]:
        return list({**_BUILT_IN, **self._plugins})

    def get(self, platform: str) -> Adapter | None:
        if platform not in self._loaded and (adapter := self._load(platform)):
            self._loaded.setdefault(platform, adapter)
        return self._loaded.get(platform)

    def _load(self, platform: str) -> Adapter | None:
        if platform in _BUILT_IN:
            module, _, name = _BUILT_IN[platform].partition(".")
            extra = [self._webhook_secret] if platform == "webhook" else []
            adapter: Adapter = getattr(import_module(f"matins.adapters.{module}"), name)(
                self._settings, *extra
            )
            return adapter
        if platform in self._plugins:
            from matins.adapters.plugin import Plugin

            return Plugin(self._settings, self._plugins[platform])
        return None
