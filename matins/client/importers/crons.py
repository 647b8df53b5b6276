"""Other schedulers' cron expressions, respelled so that Matins fires at the same instants."""

import re
from functools import lru_cache
from typing import NamedTuple

RANGES = [(0, 59), (0, 23), (1, 31), (1, 12), (0, 7), (0, 59)]


class Respelled(NamedTuple):
    text: str
    warnings: list[str]


@lru_cache(maxsize=4096)
def respell(expression: str, *, seconds_first: bool = False, always_or: bool = False) -> Respelled:
    """What is not cron at all is passed on as it is, for the parser to refuse with the reason."""
    fields = expression.replace("?", "*").split()
    if (
        len(fields) not in (5, 6)
        or not re.fullmatch(r"[\d*,/-]+", fields[0])
        or re.fullmatch(r"[\d*,/-]+s", fields[-1])
    ):
        return Respelled(expression, [])
    if len(fields) == 6 and seconds_first:
        fields.append(fields.pop(0))
    warnings: list[str] = []
    fields = [
        ",".join(_term(term, *bounds, warnings) for term in field.split(","))
        for field, bounds in zip(fields, RANGES, strict=False)
    ]
    if always_or and "*" not in (fields[2], fields[4]):  # here, a leading * would make it day AND weekday
        fields[2], fields[4] = fields[2].replace("*", "1-31"), fields[4].replace("*", "0-6")
    return Respelled(" ".join(fields) + ("s" if len(fields) == 6 else ""), warnings)


def _term(term: str, low: int, high: int, warnings: list[str]) -> str:
    span, size = term.partition("/")[0], high - low + 1
    if (step := re.search(r"/([0-9]{1,9})$", term)) and int(step[1]) > size:
        warnings.append(
            f"A step of {step[1]} is longer than its field, so it matches once each time round, as in cron. "
            f"It is now written /{size}. For a true interval, write 'every …'."
        )
        return f"{span}/{size}"
    return term
