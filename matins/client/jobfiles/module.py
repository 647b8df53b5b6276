"""A module's `@job`s, as a job file would have them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matins.client.jobfiles.document import Document
from matins.client.other_python import ask_application
from matins.core.errors import InputError


@dataclass(frozen=True, slots=True)
class _Module(Document):
    places: list[str]

    def where(self, *place: str | int) -> str:
        return self.places[place[1]] if len(place) > 1 and isinstance(place[1], int) else str(self.path)


def read_module(name: str, interpreter: str | None, zone: str | None) -> Document:
    """`zone` is that of the settings, if they name one."""
    found = ask_application(Path(__file__).with_name("module_main.py"), name, interpreter)
    return as_document(name, found | {"zone": zone or found["zone"]}, interpreter)


def as_document(name: str, found: dict[str, Any], interpreter: str | None = None) -> Document:
    if not found["jobs"]:
        raise InputError(
            f"{name} has no function with @job. Name the module that has them, or that imports them."
        )
    shared = {"interpreter": os.path.abspath(os.path.expanduser(interpreter))} if interpreter else {}  # noqa: PTH100, PTH111
    jobs = [({} if each["options"].get("inline") else shared) | each["options"] for each in found["jobs"]]
    values = {"source": f"module {name}", "timezone": found["zone"], "jobs": jobs}
    return _Module(Path(found["file"]), values, dict, [each["where"] for each in found["jobs"]])
