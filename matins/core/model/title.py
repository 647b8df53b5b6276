"""A job's `--title`."""

import re
from datetime import datetime

from matins.core.model.base import did_you_mean, quoted

_FIELD = re.compile(r"\{(\w+)\}")
_NAMES = ("name", "date", "time", "status")


def check_title(template: str) -> str:
    for name in _FIELD.findall(template):
        if name not in _NAMES:
            hint = did_you_mean(name, _NAMES) or " It knows {name}, {date}, {time} and {status}."
            raise ValueError(f"{quoted(name)} is not a field of a title.{hint}")
    return template


def filled_title(template: str, name: str, when: datetime, status: str) -> str:
    values = {"name": name, "date": f"{when:%Y-%m-%d}", "time": f"{when:%H:%M}", "status": status}
    return _FIELD.sub(lambda field: values.get(field[1], field[0]), template)
