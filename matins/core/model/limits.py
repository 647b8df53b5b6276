"""Groups and tenants, and the limits that they share."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field

from matins.core.model.base import Model, quoted
from matins.core.model.time import DAY, SECOND, Duration, at_least, format_duration, parse_duration
from matins.core.model.values import Count, Dollars

_MOST_STARTS = 100_000  # in one period; the store remembers each


def parse_rate(text: str) -> tuple[int, int]:
    """So many starts in so many milliseconds, from `10/s`, `100/5m` or `1000 per day`."""
    match = re.fullmatch(r"([0-9]{1,9}) *(?:/| per ) *([0-9.]*)(.+)", text.strip().lower())
    try:
        period = parse_duration(f"{match[2] or 1}{match[3]}") if match else 0
    except ValueError:
        period = 0
    if not (match and period):
        raise ValueError(f"{quoted(text)} is not a rate; write it like 10/s, 100/5m or 1000/d")
    if not (0 < int(match[1]) <= _MOST_STARTS and SECOND // 100 <= period <= 31 * DAY):
        raise ValueError(f"it should be 1 to {_MOST_STARTS:,} starts, in a period of 10ms to 31d")
    return int(match[1]), period


def format_rate(starts: int, period: int) -> str:
    return f"{starts}/{re.sub('^1([a-z]+)$', lambda match: match[1], format_duration(period))}"


Rate = Annotated[str, AfterValidator(lambda text: format_rate(*parse_rate(text)))]


class GroupLimits(Model):
    model_config = ConfigDict(extra="forbid", defer_build=False)

    concurrency: Count | None = Field(None, description="Runs at once.")
    rate: Rate | None = Field(
        None, description="Never more than so many starts in any such period: 10/s, 100/5m."
    )


class TenantLimits(Model):
    model_config = ConfigDict(extra="forbid", defer_build=False)

    concurrency: Count | None = Field(None, description="Runs at once.")
    max_jobs: Count | None = Field(None, description="Jobs that it may have.")
    min_interval: Annotated[Duration, at_least("1s")] | None = Field(
        None, description="No job of its may fire more often than this."
    )
    daily_budget: Dollars | None = Field(
        None, description="US dollars that its agents may spend in a UTC day."
    )


class _Named(Model):
    name: str


class Group(GroupLimits, _Named):
    """Its concurrency is the settings' if none was set."""

    running: int
    waiting: int = Field(description="Runs that wait for it.")
    started: int = Field(description="Starts within its rate's period.")


class Tenant(TenantLimits, _Named):
    jobs: int
    running: int
    waiting: int = Field(description="Runs that wait for its concurrency.")
    spent_today: float = Field(description="In US dollars.")


def as_rule(limits: GroupLimits | TenantLimits) -> dict[str, Any]:
    """As the scripts read it."""
    rule = limits.model_dump(mode="json", exclude_none=True)
    if "rate" in rule:
        rule["rate"], rule["period"] = parse_rate(rule["rate"])
    return rule


def from_rule(rule: dict[str, Any], kind: type[GroupLimits | TenantLimits]) -> dict[str, Any]:
    """The fields of `kind`."""
    rate = {"rate": format_rate(rule["rate"], rule["period"])} if "rate" in rule else {}
    return {name: value for name, value in (rule | rate).items() if name in kind.model_fields}
