"""What a schedule means, and when it would fire."""

from itertools import islice
from zoneinfo import ZoneInfo

from matins.errors import naming
from matins.model.base import Model
from matins.model.time import Moment, moment
from matins.schedule.describe import describe
from matins.schedule.parse import parse_schedule
from matins.schedule.timeline import occurrences, timeline


class Preview(Model):
    description: str
    times: list[Moment]


def preview(text: str, zone: str, after: int, count: int) -> Preview:
    with naming("schedule"):
        rule = parse_schedule(text, zone, after)
    coming = islice(occurrences(timeline(rule, zone), after), count)
    return Preview(description=describe(rule, zone), times=[moment(at, ZoneInfo(zone)) for at in coming])
