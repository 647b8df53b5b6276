"""The geometry of the timeline and the plots. Positions are in percent, so a drawing fits any width."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from matins.client.pages import RunSummary
from matins.core.model.job import Job
from matins.core.model.rule import Rule
from matins.core.model.run import Run, dollars
from matins.core.model.stats import DayStats, Stats
from matins.core.model.time import DAY, HOUR, SECOND, humanize, instant, moment
from matins.core.schedule.timeline import timeline
from matins.web.dashboard.rendering import tone

_CELL = HOUR // 2
_WORST_FIRST = ["bad", "warn", "busy", "good", "idle"]


@dataclass(frozen=True, slots=True)
class Mark:
    place: float  # from the left; for a plot's bar, its height
    tone: str
    title: str
    run_id: str | None = None


@dataclass(frozen=True, slots=True)
class Row:
    job: Job
    marks: list[Mark]
    summary: str


@dataclass(frozen=True, slots=True)
class Plot:
    title: str
    bars: list[Mark]
    median: str
    highest: str


def timeline_row(job: Job, rule: Rule, runs: list[RunSummary], now: int, zone: str) -> Row:
    """One mark for each half hour with a run or an occurrence in it. The worst of its runs speaks for it."""
    recent = [run for run in runs if run.at > now - DAY]
    cells: dict[int, list[RunSummary]] = defaultdict(list)
    for run in recent:
        cells[min((run.at - now) // _CELL, -1)].append(run)
    marks = []
    for cell, members in cells.items():
        worst = min(reversed(members), key=lambda run: _WORST_FIRST.index(tone(run.state)))
        marks.append(
            Mark(
                _place(cell * _CELL),
                tone(worst.state),
                f"{_clock(worst.at, zone)}: {tally(members)}",
                worst.id,
            )
        )

    line = timeline(rule, job.timezone)
    at = max(instant(job.next_run_at), now) if job.next_run_at else None
    left = job.repeat.times - job.repeat.completed if job.repeat.times else None
    while at is not None and at < now + DAY and (left is None or left > 0):
        cell = (at - now) // _CELL
        marks.append(Mark(_place(cell * _CELL), "coming", f"{_clock(at, zone)}: due"))
        end = now + (cell + 1) * _CELL - 1
        left = left and left - 1 - line.count(at, end)
        at = line.after(end)
    return Row(job, marks, tally(recent) or "no runs")


def hours(now: int, zone: str) -> list[Mark]:
    """The timeline's axis: every sixth hour on the clock."""
    quarters = range((now - DAY) // (HOUR // 4) + 1, (now + DAY) // (HOUR // 4))
    moments = [moment(each * HOUR // 4, ZoneInfo(zone)) for each in quarters]
    return [
        Mark(
            _place(instant(each) - now),
            "minor" if each.hour % 12 else "",
            f"{each:%H:%M}" if each.hour else f"{each:%a}",
        )
        for each in moments
        if each.minute == 0 and each.hour % 6 == 0 and abs(instant(each) - now) < DAY - HOUR
    ]


def tally(runs: list[RunSummary]) -> str:
    return ", ".join(f"{count} {state}" for state, count in Counter(run.state for run in runs).most_common())


def plots(runs: list[Run], zone: str) -> list[Plot]:
    """`runs` are newest first. A measure that no run has gets no plot."""
    measures: list[tuple[str, Callable[[Run], float | None], Callable[[float], str]]] = [
        ("Duration", lambda run: run.duration, lambda span: humanize(round(span))),
        ("Lateness", lambda run: run.lateness, lambda span: humanize(round(span))),
        ("Cost", lambda run: run.cost, dollars),
    ]
    if not any(run.cost is not None for run in runs):
        measures[2] = (
            "Tokens",
            lambda run: run.input_tokens and run.input_tokens + (run.output_tokens or 0),
            "{:,}".format,
        )
    found = []
    for title, measure, spell in measures:
        points = [(run, value) for run in reversed(runs) if (value := measure(run)) is not None]
        if values := sorted(value for _, value in points):
            bars = [
                Mark(
                    round(max(100 * value / (values[-1] or 1), 2), 1),
                    tone(run.state),
                    f"{_clock(instant(run.scheduled_for), zone)}: {spell(value)}, {run.state}",
                    run.id,
                )
                for run, value in points
            ]
            found.append(Plot(title, bars, spell(values[len(values) // 2]), spell(values[-1])))
    return found


@dataclass(frozen=True, slots=True)
class DailyPlot:
    title: str
    highest: str
    bars: list[tuple[int, Mark]]  # each with its day's number; later ones are drawn over earlier ones


def daily_plots(stats: Stats, today: date, days: int) -> list[DailyPlot]:
    """A measure that no day has gets no plot."""
    measures: list[tuple[str, dict[str, Callable[[DayStats], float]], Callable[[float], str]]] = [
        (
            "Runs",
            {
                "idle": lambda day: day.runs,
                "good": lambda day: day.failed + day.missed + day.ok,
                "warn": lambda day: day.failed + day.missed,
                "bad": lambda day: day.failed,
            },
            "{:,}".format,
        ),
        (
            "Mean duration",
            {"busy": lambda day: day.mean_duration or 0},
            lambda span: humanize(round(span * SECOND)),
        ),
        ("Cost", {"busy": lambda day: day.cost}, dollars),
        ("Tokens", {"busy": lambda day: day.input_tokens + day.output_tokens}, "{:,}".format),
    ]
    found = []
    for title, layers, spell in measures:
        whole = next(iter(layers.values()))
        if highest := max(map(whole, stats.days), default=0):
            bars = [
                (
                    days - 1 - (today - day.day).days,
                    Mark(round(max(100 * value / highest, 2), 1), tone, _about(day, spell(whole(day)))),
                )
                for day in stats.days
                for tone, measure in layers.items()
                if (value := measure(day))
            ]
            found.append(DailyPlot(title, spell(highest), bars))
    return found


def dates(today: date, days: int) -> list[str]:
    """A daily plot's axis: its first day, its middle one and its last."""
    shown = [today - timedelta(back) for back in dict.fromkeys((days - 1, (days - 1) // 2, 0))]
    return [f"{each.day} {each:%b}" + f" {each.year}" * (days > 180) for each in shown]


def _about(day: DayStats, value: str) -> str:
    return f"{day.day:%a %d %b %Y}: {value} ({day.ok:,} ok, {day.failed:,} failed, {day.missed:,} missed)"


def _place(from_now: int) -> float:
    return round(50 + 50 * from_now / DAY, 2)


def _clock(at: int, zone: str) -> str:
    return f"{moment(at, ZoneInfo(zone)):%a %d %b %H:%M}"
