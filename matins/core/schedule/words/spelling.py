"""The vocabulary, and the many spellings of each word."""

import re
import unicodedata

WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split()  # noqa: SIM905
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5}
_OTHERS = """every daily weekly monthly yearly hourly weekday weekdays weekend weekends seconds minute
minutes hour hours days week weeks month months between from until starting except next
last today tomorrow noon midnight morning afternoon evening night"""
KNOWN = [*WEEKDAYS, *MONTHS, *ORDINALS, *_OTHERS.split(), "business", "working", "quarterly"]

_NUMBER_WORDS = (
    "one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty sixty"
)
_NUMBERS = dict(
    zip(
        _NUMBER_WORDS.split(),
        (*range(1, 13), 15, 20, 30, 40, 50, 60),
        strict=True,
    )
)
_UNIT = r"(?:second|minute|hour|day|week|month|year)"
ORDINAL = rf"(?:{'|'.join(ORDINALS)}|last|\d{{1,2}}(?:st|nd|rd|th))\b"
_BUSINESS_DAY = re.compile(rf"\b({ORDINAL} )?(?:work|working|business)[ -]?day(?=s?\b)")
_SYNONYMS = [
    (r"[\u2010-\u2015\u2212]", "-"),
    (r"\u2019", "'"),
    (r"&|\+(?= ?[a-z])", " and "),
    (r"(?<=\d\d-\d\d)t(?=\d)", " at "),
    (r"@", " at "),
    (r"\b([ap])\. ?m\b\.?|(?<=\d)([ap])\. ?m\b\.?", r"\1\2m"),
    (r"(?<=[a-z])\.(?= |,|$)|[.!]$", ""),
    (r"\beach\b|\bonce every\b", "every"),
    (r"\beveryday\b", "every day"),
    (r"\b(?:every fortnight|fortnightly)\b", "every 2 weeks"),
    (rf"\bevery other ({_UNIT})\b", r"every 2 \1s"),
    (rf"\bonce (?:an?|per) ({_UNIT})\b", r"every \1"),
    (r"\bhalf(?: an |[ -])hour\b", "30 minutes"),
    (r"\bquarter(?: of an |[ -])hour\b", "15 minutes"),
    (rf"\bin an? ({_UNIT})\b", r"in 1 \1"),
    (r"\bweek[ -]?day(s?)\b", r"weekday\1"),
    (r"\bweek[ -]end", "weekend"),
    (r"\b(every )?weeknights?\b", "every weekday night"),
    (r"\bm ?- ?f\b", "mon-fri"),
    (r"\bmwf\b", "mon, wed, fri"),
    (r"\btwice (?:daily|a day)(?= at [^,]+ and [^,]+$)", "daily"),
    (r"\b(?<![\d:./-])(\d{1,2})([0-5]\d)(?= ?[ap]m\b)|(?<=\bat )([0-2]\d)([0-5]\d)\b", r"\1\3:\2\4"),
    (r"\bannually\b", "yearly"),
    (r"\bnightly\b", "every night"),
    (r"\b(?:12 ?)?(?:noon|midday)\b", "noon"),
    (r"\b12 ?midnight\b", "midnight"),
    (r"\b(?:through|thru|till|til)\b", "to"),
    (r" ?, ?", ", "),
]


def evened(text: str) -> str:
    """Lower case, single spaces, digits for numbers, and one spelling for each of the rest."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    for pattern, replacement in _SYNONYMS:
        text = " ".join(re.sub(pattern, replacement, text).split())
    # Only when they are counted do business days differ from weekdays: a day off has no occurrence anyway.
    text = _BUSINESS_DAY.sub(lambda match: f"{match[1]}business day" if match[1] else "weekday", text)
    text = re.sub(r"\b(twenty|thirty|forty|fifty)[ -]five\b", lambda match: str(_NUMBERS[match[1]] + 5), text)
    text = re.sub(rf"\b({'|'.join(_NUMBERS)})\b", lambda match: str(_NUMBERS[match[1]]), text)
    text = re.sub(
        r"\b(half|quarter) past (\d{1,2})",
        lambda match: f"{match[2]}:{30 if match[1] == 'half' else 15}",
        text,
    )
    return re.sub(r"\b(at \d{1,2}) (15|30|45)(?= ?[ap]m\b|$)", r"\1:\2", text)
