"""A job as another scheduler has it, put in our terms."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.settings.choice import PROVIDERS


@dataclass(slots=True)
class ForeignJob:
    where: str
    identity: str  # the same whenever this record is read again
    id: str | None = None  # its source's
    # No source runs a job again after a crash.
    options: dict[str, Any] = field(default_factory=lambda: {"on_lost": "report"})
    enabled: bool = True
    completed: int = 0
    finished: bool = False
    fires_at: int | None = None  # for an interval: an instant of its lattice
    notes: list[str] = field(default_factory=list)  # what differs here
    needs: list[str] = field(default_factory=list)  # what it cannot run without
    junk: str | None = None  # why it cannot be imported at all

    def note_unused(self, record: Mapping[str, Any], used: Collection[str], within: str = "") -> None:
        names = [
            f"{within}{name[:40]}"
            for name, value in record.items()
            if name not in used and value not in (None, False, "", [], {})
        ]
        if names:
            self.notes.append(f"Matins has no counterpart for {', '.join(names[:20])}; left out.")

    def check_provider(self, provider: str) -> None:
        if provider not in PROVIDERS:
            self.needs.append(
                f"Matins may not know the provider {quoted(provider)}. Check it, or give the job --base-url."
            )


def table(value: object, name: str) -> Mapping[str, Any]:
    """One that is missing reads as empty."""
    if value is not None and not isinstance(value, dict):
        raise InputError(f"Its {name} is not an object.")
    return value or {}


def switch(value: object) -> bool:
    return value.strip().lower() not in ("false", "0", "no", "") if isinstance(value, str) else bool(value)


def count(value: object) -> int:
    """A whole number that is not negative; 0 if it cannot be read as one."""
    try:
        return min(max(int(float(value)), 0), 10**15)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return 0


def texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [text for each in items if each is not None and (text := str(each).strip())]
