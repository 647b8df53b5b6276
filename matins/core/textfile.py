"""Reads a text file as people really save it."""

import os
import re
import sys
import tomllib
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from matins.core.errors import InputError

STDIN = Path("-")


def read_bytes(path: Path, limit: int, fix: str = "Check the path.") -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            data = b"" if (large := os.fstat(file.fileno()).st_size > limit) else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {fix}") from None
    if large or len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {_size(limit)}. {fix}")
    return data


def read_text(path: Path, limit: int, fix: str = "Check the path.") -> str:
    """UTF-8, with or without a byte-order mark. Every line ends in LF. `limit` is in bytes."""
    data = read_bytes(path, limit, fix)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} of {path} is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save the file as UTF-8.")
    return re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff")).rstrip("\x1a")


def _size(limit: int) -> str:
    if limit % 1000:
        return f"{limit >> 20} MiB"
    return f"{limit // 1000} kB" if limit < 1_000_000 else f"{limit // 1_000_000} MB"


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        usual = (
            "A backslash needs single quotes around its text."
            if "\\" in line
            else 'Write each key once, as key = "value", with quotes around text and durations.'
        )
        raise InputError(f"{path} is not valid TOML: {error}. {pasted(line) or usual}") from None


def pasted(line: str) -> str | None:
    """The fix for a line that a word processor or a chat has spoiled."""
    if re.search("[\u201c\u201d\u2018\u2019]", line):
        return 'That line has curly quotes; use straight ones: "like this".'
    if re.search("[\u00a0\u200b\u202f]", line):
        return "That line has a no-break or invisible space; retype its spaces."
    return "Remove the ``` lines around it." if line.startswith("```") else None
