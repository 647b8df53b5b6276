"""How a job has fared over time."""

from datetime import date

from pydantic import Field

from matins.core.model.base import Model

KEPT_DAYS = 400


class Totals(Model):
    runs: int = Field(description="In any final state. Trials do not count.")
    ok: int
    failed: int
    missed: int
    skipped: int
    cost: float = Field(description="In US dollars, of the model calls whose price is known.")
    input_tokens: int
    output_tokens: int
    total_duration: float = Field(description="In seconds, as are the next two.")
    mean_duration: float | None
    max_duration: float | None


class DayStats(Totals):
    day: date = Field(description="In UTC.")


class Stats(Totals):
    job_id: str
    job_name: str | None
    tenant: str | None = None
    days: list[DayStats] = Field(
        [], description="Only when one job is asked for: its days with a run, oldest first."
    )
