"""Resolves targets as people type them, at creation and again when a run finishes."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from matins.core.errors import ForbiddenError, InputError
from matins.core.model.base import did_you_mean, quoted
from matins.core.model.job import MAX_TARGETS
from matins.core.model.secrets import mask_text
from matins.core.model.target import Target
from matins.core.settings.live import LiveSettings
from matins.delivery.platforms.registry import Adapters

LOCAL = "local"
_WORDS = (LOCAL, "origin", "home", "all")


@dataclass(slots=True)
class Routing:
    targets: list[Target] = field(default_factory=list)
    detours: list[str] = field(default_factory=list)  # results arrive, though not where was asked
    nowhere: list[str] = field(default_factory=list)  # why results wait in the inbox
    refused: dict[str, str] = field(default_factory=dict)  # what is not a target, and why


class Router:
    def __init__(self, adapters: Adapters, settings: LiveSettings) -> None:
        self._adapters, self._settings = adapters, settings

    @property
    def _home(self) -> list[str]:
        return self._settings.current.delivery.home

    @property
    def _destinations(self) -> dict[str, str]:
        return {name.casefold(): target for name, target in self._settings.current.destinations.items()}

    def split(self, typed: Iterable[str]) -> list[str]:
        """One target an item. A comma inside a URL stays, unless what follows it is a target."""
        items: list[str] = []
        for text in typed:
            first, *rest = text.split(",")
            items.append(first)
            for piece in rest:
                word = piece.partition(":")[0].casefold()
                if "://" in items[-1] and piece[:1].strip() and word not in self._choices():
                    items[-1] += f",{piece}"
                else:
                    items.append(piece)
        return [item.strip() for item in items if item.strip()]

    def route(self, typed: Iterable[str], origin: Target | None = None) -> Routing:
        routing = Routing()
        for text in self.split(typed):
            try:
                self._add(routing, text, origin, ())
            except InputError as error:
                routing.refused[text] = str(error)
        routing.targets = list(dict.fromkeys(routing.targets))
        return routing

    def checked(self, typed: list[str], origin: Target | None = None) -> Routing:
        """As `route`, but what is not a target is an error."""
        if len(typed) > MAX_TARGETS or len((routing := self.route(typed, origin)).targets) > MAX_TARGETS:
            raise InputError(f"A job can have {MAX_TARGETS} targets at most. Remove some.")
        if routing.refused:
            raise InputError("\n".join(routing.refused.values()))
        for target in routing.targets:
            try:
                if adapter := self._adapters.get(target.platform):
                    adapter.check(target)
            except Exception as error:  # a plug-in's own code
                raise InputError(f"{quoted(target.label)} is not a target: {error}.") from None
        return routing

    def known_names(self) -> list[str]:
        """The targets that a restricted caller can name."""
        return [*self._settings.current.destinations, "home", "origin"]

    def configured(self, typed: str, origin: Target | None, also: Iterable[Target] = ()) -> list[Target]:
        """What `typed` resolves to, if the settings or the origin name all of that."""
        allowed = {*also, *self.route([*self.known_names(), "all"], origin).targets}
        routing = self.route([typed], origin)
        if routing.refused or not routing.targets or not allowed.issuperset(routing.targets):
            raise ForbiddenError(
                f"deliver: it is not a configured destination. Use: {', '.join(self.known_names())}, all or local.",
                field="deliver",
            )
        return routing.targets

    def problems(self, routing: Routing) -> list[str]:
        """What keeps results from arriving, each with its fix."""
        found = [f"{why} Until then, results wait in `matins inbox`." for why in routing.nowhere]
        for target in routing.targets:
            if lacking := self.lacks(target):
                found.append(f"Nothing can be sent to {target.label} without {lacking}.")
        return list(dict.fromkeys([*found, *routing.refused.values()]))

    def warnings(self, routing: Routing, runs_a_day: Callable[[], int]) -> list[str]:
        """What is unwise about a job's targets."""
        found = []
        for target in routing.targets:
            if adapter := self._adapters.get(target.platform):
                found += adapter.warnings(target)
                if (most := adapter.daily_limit()) and (runs := runs_a_day()) > most:
                    found.append(
                        f"The job fires {runs:,} times a day, and {target.platform}'s public server takes {most} "
                        "messages a day. Unless most runs are silent, results will wait for the next day."
                    )
        return list(dict.fromkeys(found))

    def lacks(self, target: Target) -> str | None:
        adapter = self._adapters.get(target.platform)
        return adapter.lacks(target) if adapter else f"an adapter for {target.platform}"

    def takes_replies(self, target: Target) -> bool:
        adapter = self._adapters.get(target.platform)
        return bool(adapter and adapter.takes_replies(target))

    def origin(self, text: str) -> Target:
        """Any origin can be remembered. Whether it can be sent to is asked when that matters."""
        platform, _, address = (part.strip() for part in text.partition(":"))
        if not re.fullmatch(r"[\w.-]{1,64}", platform) or not address.isprintable():
            raise InputError(f"{quoted(mask_text(text))} is not an origin. Write PLATFORM:CHAT[:THREAD].")
        try:
            return self._address(platform.casefold(), address)
        except InputError:
            return Target(platform=platform.casefold(), chat_id=address)

    def _choices(self) -> list[str]:
        return [*_WORDS, *self._adapters.names(), *self._destinations]

    def _add(self, routing: Routing, text: str, origin: Target | None, inside: tuple[str, ...]) -> None:
        """`inside` names the settings that are being expanded, so that none can lead back to itself."""
        word = text.casefold()
        if word == LOCAL:
            return
        if word == "origin":
            self._add_origin(routing, origin, inside)
        elif word in ("home", "all"):
            before = len(routing.targets)
            self._add_homes(routing, inside, everywhere=word == "all")
            if len(routing.targets) == before:
                routing.nowhere.append(
                    "No home channel is set: set home under [delivery] or under a platform."
                )
        elif f"destinations.{word}" in inside and not self._adapters.get(word):
            raise InputError(f"it leads back to destinations.{word}. Name a chat or a URL instead.")
        elif word in self._destinations and f"destinations.{word}" not in inside:
            self._expand(routing, f"destinations.{word}", [self._destinations[word]], origin, inside)
        elif ":" not in text and word not in ("webhook", "apprise") and self._adapters.get(word):
            if home := self._home_of(word):
                routing.targets.append(home)
            else:
                routing.nowhere.append(
                    f"{word} has no home channel: set one, or name the chat, as in {word}:ID."
                )
        else:
            platform, _, address = text.partition(":")
            routing.targets.append(self._address(platform.casefold(), address.strip()))

    def _expand(
        self, routing: Routing, setting: str, typed: list[str], origin: Target | None, inside: tuple[str, ...]
    ) -> None:
        """One wrong member is refused under the name that stands for it, and stops none of the others."""
        for text in self.split(typed) or [""]:
            try:
                self._add(routing, text, origin, (*inside, setting))
            except InputError as error:
                routing.refused[setting.partition(".")[2]] = f"In the settings, {setting}: {error}"

    def _add_origin(self, routing: Routing, origin: Target | None, inside: tuple[str, ...]) -> None:
        why = "The job has no origin"
        if origin:
            why = f"The origin {origin.label} cannot be sent to"
            try:
                # Read back whole, so that a session's id can never pass for a chat's.
                native = self._address(origin.platform, str(origin).partition(":")[2])
            except InputError:
                native = None
            if native and not (lacking := self.lacks(native)):
                routing.targets.append(native)
                return
            why += f" without {lacking}" if native else ""
        before = len(routing.targets)
        if origin and not origin.chat_id and (home := self._home_of(origin.platform)):
            routing.targets.append(home)
        else:
            self._add_homes(routing, inside, everywhere=False)
        if homes := routing.targets[before:]:
            routing.detours.append(
                f"{why}, so results go to the home channel: {', '.join(each.label for each in homes)}."
            )
        else:
            routing.nowhere.append(f"{why}, and no home channel is set: set home under [delivery].")

    def _add_homes(self, routing: Routing, inside: tuple[str, ...], *, everywhere: bool) -> None:
        configured = bool(self._home) and "delivery.home" not in inside
        if configured:
            self._expand(routing, "delivery.home", self._home, None, inside)
        if everywhere or not configured:
            for platform in self._adapters.names():
                try:
                    if (home := self._home_of(platform)) and not self.lacks(home):
                        routing.targets.append(home)
                except InputError as error:
                    routing.refused[platform] = str(error)

    def _home_of(self, platform: str) -> Target | None:
        adapter = self._adapters.get(platform)
        try:
            return self._address(platform, home) if adapter and (home := adapter.home()) else None
        except InputError as error:
            raise InputError(f"The home channel of {platform} is wrong. {error}") from None

    def _address(self, platform: str, address: str) -> Target:
        shown = quoted(
            mask_text(f"{platform}:{address}" if address or self._adapters.get(platform) else platform)
        )
        if adapter := self._adapters.get(platform):
            try:
                return adapter.target(address)
            except ValueError as error:
                raise InputError(f"{shown} is not a target: {error}.") from None
        if "@" in platform:
            raise InputError(f"{shown} is not a target. Put email: before the address.")
        if platform in ("http", "https"):
            raise InputError(f"{shown} is not a target. Put webhook: before the URL.")
        hint = did_you_mean(platform, self._choices()) or f" Choose from: {', '.join(self._choices())}."
        raise InputError(f"{shown} is not a target.{hint}")
