"""A schedule that a file has as plain text, where its scheduler usually writes an object."""

import re
from contextlib import suppress
from typing import Literal

from matins.client.importers.foreign_job import ForeignJob
from matins.core.model.base import quoted
from matins.core.model.time import parse_duration


def kind_of_text(text: str, found: ForeignJob) -> tuple[Literal["time", "cron", "other"], str]:
    """What is `other` is for our own parser."""
    text = text.strip()
    if re.match(r"\d{4}-\d\d-\d\d", text):
        return "time", text
    if re.match(r"[\d*?][\d*?,/-]* +\S+ +\S+ +\S+ +\S", text):
        return "cron", text
    with suppress(ValueError):
        parse_duration(text)
        found.needs.append(
            f"Its schedule {quoted(text)} may mean once or again and again, and was taken as 'every {text}'. "
            f"For once, give it --schedule 'in {text}'."
        )
        return "other", f"every {text}"
    return "other", re.sub(r"^@(?=every )|^once (?=in |at )", "", text)
