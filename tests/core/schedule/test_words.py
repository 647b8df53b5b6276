import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matins.core.errors import InputError
from matins.core.schedule.timing import preview
from tests.support.world import at

NOW = at("2027-01-04T10:20+01:00")  # a Monday

# Each meaning's next times, as month-day and time, then the ways to say it.
MEANINGS = {
    "01-05 09:00, 01-06 09:00, 01-07 09:00, 01-08 09:00, 01-11 09:00": [
        "weekdays at 9am",
        "Every  Weekday @ 9 A.M.",
        "Mon\u2013Fri 9",
        "at nine o'clock, monday through friday",
        "every day except weekends at 09.00",
    ],
    "01-04 21:30, 01-11 21:30": [
        "every monday 9:30 pm",
        "MONDAYS AT 21:30.",
        "weekly on mon at 9:30 in the evening",
        "each monday night at 9:30",
    ],
    "01-04 12:00, 01-05 12:00": [
        "daily at noon",
        "everyday 12pm",
        "midday every day",
        "once a day at 12 noon",
    ],
    "01-06 07:15, 01-08 07:15, 01-11 07:15": [
        "mon, wed and fri at 07:15",
        "mon,wed,fri 7:15am",
        "every mon/weds/fri at 7h15",
        "on Mon., Wed. & Fri. at 7:15",
    ],
    "01-04 11:20, 01-04 12:20": ["every hour", "every 60 minutes", "each hour"],
    "01-04 11:00, 01-04 12:00": ["hourly", "every hour on the hour"],
    "01-04 10:30, 01-04 10:45": [
        "every 15 minutes between 9 and 17 on weekdays",
        "weekdays every quarter hour from 9am to 5pm",
        "every 15m 9-17",
    ],
    "01-04 13:00, 01-04 17:00, 01-05 09:00": [
        "every 4 hours between 9 and 17",
        "daily at 9, 1pm and 5pm;daily at 9",
        "daily at 9 and 13 and 17",
    ],
    "01-08 16:00, 01-22 16:00, 02-05 16:00": [
        "every 2 weeks on friday at 16:00",
        "every other friday at 4pm",
        "fortnightly on fri at 16",
    ],
    "02-01 08:00, 03-01 08:00, 04-05 08:00": [
        "first monday of every month at 8am",
        "monthly on the 1st mon at 8",
        "every first monday of the month, 08:00",
    ],
    "01-31 00:00, 02-28 00:00": [
        "last day of the month",
        "on the last day of each month at midnight",
        "end of the month at 12am",
    ],
    "02-01 00:00, 05-01 00:00": ["every 3 months on the 1st"],
    "01-05 08:00": [
        "tomorrow at 8",
        "8am tomorrow",
        "tomorrow morning at 8",
        "in 1 day at 8",
        "jan 5 at 8",
        "5th of January 2027, 8:00",
        "2027/01/05 8am",
    ],
    "01-08 17:00": ["next friday 17:00", "this fri at 5pm", "friday, january 8 at 5pm"],
    "03-01 09:30, 03-02 09:30": [
        "daily starting 2027-03-01 at 930am",
        "weekdays from march 1 until march 31 at half past nine",
    ],
    "01-05 09:00, 01-06 09:00": [
        "daily at 0900 from dec 1 to feb 1",
        "M-F 9am from dec 20",
        "daily at 9 until friday",
    ],
    "01-05 00:00": ["tonight at midnight"],
    "01-11 12:00": ["next monday at noon"],
    "01-05 02:00, 01-06 02:00": ["every night at 2", "nightly at 2am"],
    "01-04 22:00, 01-05 02:00, 01-05 06:00, 01-05 22:00": ["every 4h between 22 and 6"],
    "01-09 11:00, 01-10 11:00, 01-11 09:00": [
        "mondays at 9am and weekends at 11am",
        "9am mondays and 11am weekends",
        "0 11 * * sat,sun; every monday at 9",
    ],
    "02-01 09:00, 02-01 11:00": ["every 2h starting 2027-02-01T09:00", "every two hours from feb 1 at 9am"],
}


def read(text, count=1, **options):
    return preview({"schedule": text, **options}, "Europe/Berlin", NOW, count)


def times(text, count, **options):
    return ", ".join(f"{each:%m-%d %H:%M}" for each in read(text, count, **options).times)


@pytest.mark.parametrize("expected", MEANINGS)
def test_meaning(expected):
    phrases = MEANINGS[expected]
    count = max(expected.count(",") + 1, 2)
    assert {text: times(text, count) for text in phrases} == dict.fromkeys(phrases, expected)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("03/04/2027", "2027-03-04 for 4 March or 2027-04-03 for 3 April"),
        ("daily at 9 from 3.4.2027", "2027-03-04 for"),
        ("daily at 9 IST", "Asia/Kolkata, Europe/Dublin"),
        ("friday at 5pm", "'every friday at 5pm' to repeat, or 'this friday at 5pm'"),
        ("at 8", "'daily at 8' to repeat, or 'today at 8'"),
        ("every 15m between 9 and 5", "'9 to 17:00'"),
        ("every second monday", "of every month"),
        ("daily at 09:00 +01:00", "no time zone"),
        ("every hour from 1pm to 5", "ambiguous"),
        ("daily at 9am and 5", "5am or 5pm"),
        ("daily at 6 and 10pm", "6am or 6pm"),
        ("every month on the 1st, 15", "ambiguous"),
        ("every evening at 12", "not in the evening"),
        ("daily at 9 from march", "cannot be read"),
        ("every 3 days on monday", "does not go with"),
        ("tomorrow at midnight", "23:59"),
        ("biweekly", "every 2 weeks"),
        ("every hour from 22 to 6 on fridays", "over midnight"),
        ("tomorrow night at 1", "next day"),
        ("tomorrow", "needs one time"),
        ("every monday at 9 unless it rains", "'unless it rains' cannot be read"),
        ("every mondy at 9", "Did you mean 'monday'"),
        ("every morning at 8pm", "not in the morning"),
        ("monday, january 8 at 9", "is a Friday"),
        ("daily at 9 tomorrow", "does not go with"),
        ("every 15 minutes at 9", "does not go with"),
        ("every february 30", "never fires"),
        ("weekdays at 25", "not a time of day"),
        ("every 1s; every 2s", "Only one"),
    ],
)
def test_refusals_give_the_choices(text, said):
    with pytest.raises(InputError, match=said):
        read(text)


def test_a_zone_can_be_named_but_not_two():
    assert read("daily at 9 in asia/tokyo").times[0].isoformat() == "2027-01-05T09:00:00+09:00"
    with pytest.raises(InputError, match="Name one zone"):
        read("daily at 9 UTC", timezone="Asia/Tokyo")


def test_descriptions_say_what_was_understood():
    assert read(
        "every 15 minutes between 9 and 17 on weekdays", quiet_hours="12-13", end="2027-03-01"
    ).description == (
        "Every 15 minutes from 09:00 to 17:00 on Monday through Friday, until Monday 1 March 2027, "
        "but not from 12:00 to 13:00 (Europe/Berlin)"
    )


def test_the_documented_examples_are_read():
    page = (Path(__file__).parents[3] / "docs/reference/schedules.md").read_text()
    examples = re.findall("`(.+?)`", page[page.index("| To say") : page.index("Where words could")])
    assert {len(read(text).times) for text in examples} == {1}


_PHRASES = [text for phrases in MEANINGS.values() for text in phrases]
_WORDS = sorted(
    {word for text in _PHRASES for word in text.split()}
    | {"0", "24:00", "99", "9999", "0th", "until", ";", "²", "except"}
)


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(_WORDS), max_size=7).map(" ".join)
    | st.builds("{} {}".format, st.sampled_from(_PHRASES), st.sampled_from(_WORDS + _PHRASES))
    | st.text(max_size=40)
)
def test_any_text_gives_a_schedule_or_a_clear_refusal(text):
    with suppress(InputError):
        assert read(text, 2).description


@given(st.sampled_from(_PHRASES), st.integers(0, 9), st.sampled_from(["not", "purple", "maybe", "humanize"]))
def test_no_word_is_ever_ignored(text, place, stray):
    words = text.split()
    with pytest.raises(InputError):
        read(" ".join([*words[:place], stray, *words[place:]]))
