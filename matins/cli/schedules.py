"""`matins next`, and the schedule as an argument."""

from datetime import UTC, datetime
from itertools import islice
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from matins.cli.common import AsJson
from matins.cli.terminal import absolute, print_json, say, tell
from matins.errors import InputError
from matins.model.time import instant, moment, rfc3339
from matins.schedule.describe import describe
from matins.schedule.parse import parse_schedule, parse_time
from matins.schedule.timeline import occurrences, timeline
from matins.schedule.zones import local_zone_name, zone_name

# A list, so that a schedule typed without quotes gets an error that says so.
SCHEDULE = typer.Argument(
    metavar="SCHEDULE", help="'30 8 * * 1-5', '@daily', 'every 90s', 'in 20m', '2027-03-01T09:00'"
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
    as_json: AsJson = False,
) -> None:
    """Say what a schedule means, and list its next times. Needs no store.

    matins next "0 9 * * 5#2" --tz America/New_York
    matins next "30 1 * * *" --from 2027-11-06T12:00 --count 3
    """
    from matins.settings import load_settings

    zone = zone_name(zone) if zone else load_settings().timezone or local_zone_name()
    after = parse_time(start, zone) if start else instant(datetime.now(UTC).replace(microsecond=0))
    rule = parse_schedule(one_schedule(schedule), zone, after)
    times = [moment(at, ZoneInfo(zone)) for at in islice(occurrences(timeline(rule, zone), after), count)]
    if as_json:
        print_json({"description": describe(rule, zone), "times": [rfc3339(each) for each in times]})
        return
    say((describe(rule, zone), "bold"))
    for each in times:
        say(f"  {absolute(each)}")
    if not times:
        tell("That time has passed.")
