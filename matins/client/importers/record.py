"""An object from another scheduler's file, which knows which of its keys have been read."""

from collections.abc import Iterator, Mapping
from typing import Any

from matins.core.errors import InputError

_MOST_NAMED = 100


class Record:
    def __init__(self, values: Mapping[str, Any], path: str = "") -> None:
        self.values, self._path = values, path
        self._read: set[str] = set()
        self._tables: dict[str, Record] = {}

    def get(self, name: str, default: Any = None) -> Any:
        self._read.add(name)
        value = self.values.get(name)
        return default if value is None else value

    def first(self, *names: str) -> Any:
        """For a key with several spellings. Any later one that says something else stays unread."""
        value = next((self.values[name] for name in names if self.values.get(name) not in (None, "")), None)
        self._read.update(name for name in names if self.values.get(name) == value)
        return value

    def pass_over(self, *names: str) -> None:
        """Keys that say what a job has done, or describe it, and change nothing in how it runs."""
        self._read.update(names)

    def table(self, name: str) -> "Record":
        """One that is missing reads as empty."""
        if not isinstance(value := self.get(name, {}), dict):
            raise InputError(f"Its {self._path}{name} is not an object.")
        return self._tables.setdefault(name, Record(value, f"{self._path}{name}."))

    def unread(self) -> Iterator[str]:
        for name, value in self.values.items():
            if name in self._tables:
                yield from self._tables[name].unread()
            elif name not in self._read and value not in (None, ""):
                yield f"{self._path}{str(name)[:40]}"


def left_out(names: list[str]) -> list[str]:
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return [f"Matins has no counterpart for {', '.join(names[:_MOST_NAMED])}{more}; left out."] * bool(names)
