"""Days off, and the working days of a month."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from importlib.util import find_spec

from matins.core.errors import InputError, NotInstalledError
from matins.core.model.base import quoted
from matins.core.model.rule import Workdays


@dataclass(frozen=True, slots=True)
class DaysOff:
    place: str | None = None
    dates: frozenset[date] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.place or self.dates)

    def __contains__(self, day: date) -> bool:
        return day in self.dates or bool(self.place and day in _holidays(self.place, day.year))


@dataclass(frozen=True, slots=True)
class NthWorkday:
    which: Workdays
    days_off: DaysOff

    def includes(self, day: date) -> bool:
        month = (day.replace(day=number) for number in range(1, monthrange(day.year, day.month)[1] + 1))
        days = [
            each
            for each in month
            if each.weekday() < 5 and not (self.which.business and each in self.days_off)
        ]
        return any([day] == (days[-1:] if nth < 0 else days[nth - 1 : nth]) for nth in self.which.nth)


def holiday_place(typed: str) -> str:
    """As it is stored."""
    _require_library()
    from holidays import list_supported_countries

    country, _, part = typed.strip().upper().replace("_", "-").partition("-")
    if (parts := list_supported_countries().get(country)) is None:
        raise InputError(
            f"No holidays are known for {quoted(typed)}. Give a country's ISO code, such as US, GB or DE-BY."
        )
    known = {each.upper(): each for each in parts}
    if part and part not in known:
        raise InputError(
            f"{country} has no part {quoted(part)}. Choose from: {', '.join(parts) or f'{country} alone'}."
        )
    return f"{country}-{known[part]}" if part else country


@lru_cache(maxsize=1024)
def _holidays(place: str, year: int) -> frozenset[date]:
    _require_library()
    from holidays import country_holidays

    country, _, part = place.partition("-")
    return frozenset(country_holidays(country, part or None, year))


def _require_library() -> None:
    if not find_spec("holidays"):
        raise NotInstalledError("Holidays need a library that matins-slim leaves out: pip install holidays")
