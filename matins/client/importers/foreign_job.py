"""A job as another scheduler has it, put in our terms."""

from dataclasses import dataclass, field
from typing import Any

from matins.core.model.base import quoted
from matins.core.settings.choice import PROVIDERS

NO_TIMEOUT = "30d"  # as good as none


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
    last_fired: int | None = None  # if given, what fell due since then is caught up
    last_model: tuple[str, str] | None = (
        None  # the provider and model that it ran on, without naming them itself
    )
    notes: list[str] = field(default_factory=list)  # what differs here
    needs: list[str] = field(default_factory=list)  # what it cannot run without
    junk: str | None = None  # why it cannot be imported at all

    def check_provider(self, provider: str) -> None:
        if provider not in PROVIDERS:
            self.needs.append(
                f"Matins may not know the provider {quoted(provider)}. Check it, or give the job --base-url."
            )


def switch(value: object) -> bool:
    return (
        value.strip().lower() not in ("false", "0", "no", "off", "")
        if isinstance(value, str)
        else bool(value)
    )


def count(value: object) -> int:
    """A whole number that is not negative; 0 if it cannot be read as one."""
    try:
        return min(max(int(float(value)), 0), 10**15)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return 0


def texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [text for each in items if each is not None and (text := str(each).strip())]


def text_of(value: object) -> str:
    return "".join(texts(value))


def about_the_file(where: str, problems: list[str]) -> list[ForeignJob]:
    """What was left out, and belongs to no one job."""
    return [ForeignJob(where, "", junk=each) for each in problems]
