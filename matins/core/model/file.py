"""A file that a run has made."""

import mimetypes
import re
from pathlib import PurePosixPath

from pydantic import Field

from matins.core.model.base import Model

MAX_FILES = 50  # of one run
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # the kinds that can hold no script
_LONGEST_NAME = 200  # bytes


class File(Model):
    name: str
    size: int
    media_type: str
    sha256: str
    place: str | None = Field(None, exclude=True, repr=False, description="Its path in the run's folder.")

    @property
    def label(self) -> str:
        return f"{self.name} ({spelled_size(self.size)})"


def spelled_size(size: int) -> str:
    for unit, least in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= least:
            return f"{size / least:.1f} {unit}".replace(".0 ", " ")
    return f"{size} bytes"


def media_type_of(name: str) -> str:
    kind, packing = mimetypes.guess_type(f"file{PurePosixPath(name).suffix}", strict=False)
    return kind if kind and not packing else "application/octet-stream"


def plain_name(name: str) -> str:
    """One that is harmless in a path, a header or a URL."""
    text = "".join(each if each.isprintable() and each not in '/\\"' else "_" for each in name).strip()
    text = re.sub(r"=\?", "=_", text)  # a mail's reader would decode it
    suffix = PurePosixPath(text).suffix[:20]
    stem = text.removesuffix(suffix).encode()[: _LONGEST_NAME - 80].decode(errors="ignore")
    return f"{stem}{suffix}" if text.strip(".") else "file"
