"""A step: a part of a run that is not repeated once it has finished."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from matins.core.errors import InputError
from matins.core.model.base import Extensible, Model
from matins.core.model.time import Moment, instant, parse_duration

StepState = Literal["running", "ok", "error"]

MAX_STEPS = 50_000
MAX_JOURNAL = 256 << 20  # of all of a run's values
MAX_NAME = 200


class Step(Model):
    name: str = Field(description="One inside another is OUTER/INNER.")
    number: int = Field(description="Which use of that name it is, from 1.")
    key: str = Field(description="Its MATINS_STEP_KEY.")
    state: Extensible[StepState]
    attempts: int
    started_at: Moment = Field(description="Of its latest attempt.")
    finished_at: Moment | None
    error: str | None
    value: str | None = Field(description="How its value begins, with secrets masked.")

    @property
    def label(self) -> str:
        return self.name if self.number == 1 else f"{self.name}#{self.number}"


def wake_time(spelled: str, now: int) -> int:
    """From a duration, or from a time with its offset."""
    try:
        if spelled[4:5] != "-":
            return now + parse_duration(spelled)
        if (until := datetime.fromisoformat(spelled)).tzinfo is None:
            raise ValueError(f"{spelled} has no time zone; add one, as in 2027-01-04T09:00+01:00")
    except ValueError as error:
        raise InputError(f"Cannot sleep: {error}.") from None
    return instant(until)
