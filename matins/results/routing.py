"""Resolves targets as people type them."""

import re
from collections.abc import Iterable, Mapping

from matins.adapters.base import Adapter
from matins.errors import InputError
from matins.model.base import did_you_mean, quoted
from matins.model.job import MAX_TARGETS
from matins.model.secrets import mask_urls
from matins.model.target import Target

LOCAL = "local"


class Router:
    def __init__(self, adapters: Mapping[str, Adapter], destinations: Mapping[str, str]) -> None:
        self._adapters = adapters
        self._destinations = {name.casefold(): target for name, target in destinations.items()}

    def split(self, typed: Iterable[str]) -> list[str]:
        """One target an item. A comma inside a URL stays, unless what follows it is a target."""
        known = {LOCAL, *self._adapters, *self._destinations}
        items: list[str] = []
        for text in typed:
            first, *rest = text.split(",")
            items.append(first)
            for piece in rest:
                starts_target = piece[:1].isspace() or piece.partition(":")[0].casefold() in known
                if "://" in items[-1] and piece and not starts_target:
                    items[-1] += f",{piece}"
                else:
                    items.append(piece)
        return [item.strip() for item in items if item.strip()]

    def check(self, typed: list[str]) -> None:
        if (
            len(typed) > MAX_TARGETS
            or len({each for text in typed for each in self.resolve(text)}) > MAX_TARGETS
        ):
            raise InputError(f"A job can have {MAX_TARGETS} targets at most. Remove some.")

    def resolve(self, text: str) -> list[Target]:
        if named := self._destinations.get(text.casefold()):
            try:
                return [target for each in self.split([named]) for target in self._literal(each)]
            except InputError as error:
                raise InputError(f"In the settings, destinations.{text}: {error}") from None
        return self._literal(text)

    def _literal(self, text: str) -> list[Target]:
        if text.casefold() == LOCAL:
            return []
        platform, _, address = text.partition(":")
        shown = quoted(mask_urls(text))
        if adapter := self._adapters.get(platform.casefold()):
            try:
                return [adapter.target(address.strip())]
            except ValueError as error:
                raise InputError(f"{shown} is not a target: {error}.") from None
        if re.match(r"https?://", text):
            raise InputError(f"{shown} is not a target. Put webhook: before the URL.")
        choices = [LOCAL, *self._adapters, *self._destinations]
        hint = did_you_mean(platform, choices) or f" Choose from: {', '.join(choices)}."
        raise InputError(f"{shown} is not a target.{hint}")
