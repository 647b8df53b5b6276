"""`matins next`, and the schedule as an argument."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from matins.cli.common import AsJson
from matins.cli.terminal import absolute, print_json, say, tell
from matins.core.errors import InputError
from matins.core.model.time import instant
from matins.core.schedule.times import parse_time
from matins.core.schedule.timing import preview, zone_named_in
from matins.core.schedule.zones import zone_name

# A list, so that a schedule typed without quotes gets an error that says so.
SCHEDULE = typer.Argument(
    metavar="SCHEDULE", help="'weekdays at 9am', '30 8 * * 1-5', 'every 90s', 'in 20m', '2027-03-01T09:00'"
)


def one_schedule(words: list[str]) -> str:
    if len(words) > 1:
        raise InputError(
            "Put the schedule in quotes, and any command too, or the shell splits them and expands each *: "
            'matins add "0 9 * * *" --command "df -h"'
        )
    return words[0]


def next_(
    schedule: Annotated[list[str], SCHEDULE],
    zone: Annotated[
        str | None, typer.Option("--tz", metavar="ZONE", help="Default: that of new jobs.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help="Default: now.")] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, max=100_000, help="How many times.")] = 5,
    first: Annotated[str | None, typer.Option("--start", metavar="TIME", help="As for `add`.")] = None,
    last: Annotated[str | None, typer.Option("--end", metavar="TIME", help="As for `add`.")] = None,
    quiet: Annotated[str | None, typer.Option("--quiet-hours", metavar="HOURS", help="As for `add`.")] = None,
    holidays: Annotated[str | None, typer.Option(metavar="PLACE", help="As for `add`.")] = None,
    skipped: Annotated[
        list[str] | None, typer.Option("--skip-date", metavar="DATE", help="As for `add`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say what a schedule means, and list its next times. Needs no store.

    matins next "first monday of every month at 8am"
    matins next "0 9 * * 5#2" --tz America/New_York
    matins next "30 1 * * *" --from 2027-11-06T12:00 --count 3
    """
    from matins.core.settings import load_settings

    text = one_schedule(schedule)
    zone = zone_name(zone) if zone else zone_named_in(text) or load_settings().zone()
    after = parse_time(start, zone) if start else instant(datetime.now(UTC).replace(microsecond=0))
    found = preview(
        {
            "schedule": text,
            "timezone": zone,
            "start": first,
            "end": last,
            "quiet_hours": quiet,
            "holidays": holidays,
            "skip_dates": skipped,
        },
        zone,
        after,
        count,
    )
    if as_json:
        print_json(found)
        return
    say((found.description, "bold"))
    for each in found.times:
        say(f"  {absolute(each)}")
    if not found.times:
        tell("It has no time ahead.")
