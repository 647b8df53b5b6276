"""A user's or the system's crontab, as crontab(5) describes it."""

import getpass
import pwd
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from matins.client.importers.crons import respell
from matins.client.importers.foreign_job import ForeignJob
from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.textfile import pasted

_VARIABLE = re.compile(r"""(["']?)([A-Za-z_]\w*)\1[ \t]*=[ \t]*(.*)""", re.ASCII)
_ENTRY = re.compile(r"(@\w+|[\d*][\w*,/~-]*(?:[ \t]+[\w*,/~#?-]+){4})[ \t]+(\S.*)")
# As cron behaves. It has no timeout, and this is as good as none.
_HABITS = {"overlap": "allow", "catch_up": "skip", "timeout": "30d"}
_BUILT_IN = ("cd", "test", "exec", "source", "export", "command")
_NOT_THE_JOBS = ("MAILTO", "CRON_TZ")
_WITHOUT_COUNTERPART = ("MAILFROM", "RANDOM_DELAY", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING")


def read_crontab(text: str, path: Path, zone: str, system: bool | None) -> Iterator[ForeignJob]:
    """`system` says whether it has a user column; None leaves that to be told from the file."""
    lines = [(number, line.lstrip(" \t")) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line.strip() and not line.startswith("#")]
    commands = [match[2] for _, line in lines if (match := _ENTRY.fullmatch(line))]
    if not commands and (stray := next((each for each in lines if not _VARIABLE.fullmatch(each[1])), None)):
        raise InputError(
            f"{path} is not a crontab, nor Hermes Agent's or OpenClaw's JSON: line {stray[0]} is no entry. "
            + (pasted(stray[1]) or "For a file of Matins' own, use `matins apply`.")
        )
    system = _has_users(path, commands) if system is None else system
    variables: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for number, line in lines:
        if match := _VARIABLE.fullmatch(line):
            variables[match[2]] = re.sub(r"""^(["'])(.*)\1$""", r"\2", match[3].rstrip())
            continue
        # Two equal lines run twice, so each has an identity of its own.
        seen[spelled := " ".join([variables.get("CRON_TZ", ""), *line.split()])] += 1
        found = ForeignJob(f"line {number}", f"{spelled} {seen[spelled]}")
        if not (match := _ENTRY.fullmatch(line)):
            found.junk = (
                f"It is no entry or variable. {pasted(line) or 'An entry is five fields and a command.'}"
            )
        elif match[1].lower() == "@reboot":
            found.junk = "Matins has no counterpart for @reboot. Leave it in cron, or make it a service."
        else:
            _entry(match[1], match[2], system, found)
            _surroundings(variables, zone, found)
        yield found


def _entry(fields: str, command: str, system: bool, found: ForeignJob) -> None:
    schedule, warnings = respell(fields)
    found.notes += warnings
    if system:
        user, command = (*command.split(None, 1), "")[:2]
        if user != getpass.getuser():
            found.needs.append(
                f"Cron runs it as {quoted(user)}. Give it a --pool whose workers run as that user."
            )
    # An unescaped % ends the command. The rest is its standard input, with a line end for each further %.
    command, *lines = re.findall(r"((?:\\.?|[^\\%])*)(?:%|$)", command)[:-1] or [""]
    command, *lines = (
        re.sub(r"\\(.)", lambda match: "%" if match[1] == "%" else match[0], each)
        for each in (command, *lines)
    )
    if lines:
        found.notes.append(
            "As in cron, its first % ends the command, and the rest is its input. A plain one is \\%."
        )
        lines = lines[:-1] if len(lines) > 1 and not lines[-1] else lines  # its last line has ended already
        command = f"printf '%s\\n' {shlex.join(lines)} | {{ {command}\n}}"
    found.options |= {
        "schedule": schedule,
        "command": command if command.endswith("\\ ") else command.rstrip(),
        **_HABITS,
    }


def _surroundings(variables: dict[str, str], zone: str, found: ForeignJob) -> None:
    found.options |= {
        "timezone": variables.get("CRON_TZ") or zone,
        "workdir": variables.get("HOME"),
        "env": {
            name: value
            for name, value in variables.items()
            if name not in (*_NOT_THE_JOBS, *_WITHOUT_COUNTERPART)
        },
    }
    found.note_unused({name: variables.get(name) for name in _WITHOUT_COUNTERPART}, ())
    readers = variables.get("MAILTO", "").replace(",", " ").split()
    found.options["deliver"] = [f"email:{each}" for each in readers if "@" in each] or None
    if local := [each for each in readers if "@" not in each]:
        found.notes.append(f"Matins cannot mail the local user {quoted(local[0])}. Give the job --deliver.")


def _has_users(path: Path, commands: list[str]) -> bool:
    if path.absolute() == Path("/etc/crontab") or path.absolute().parent.name == "cron.d":
        return True
    kinds = {_kind(*(*command.split(None, 2), "")[:2]): command.split()[0] for command in commands}
    if "user" in kinds and "command" not in kinds:
        return True
    if "user" in kinds or ("either" in kinds and "command" not in kinds):
        raise InputError(
            f"{path} is ambiguous: {quoted(kinds.get('user') or kinds['either'])} may be a user or a command. "
            "Give --format system-crontab if each entry names a user, or else --format crontab."
        )
    return False


def _kind(word: str, following: str) -> str:
    """What the word after a schedule is."""
    if not re.fullmatch(r"[a-z_][\w-]*", word) or following[:1] in ("", "-", ">", "|", "&"):
        return "command"
    if word in ("root", "www-data", "nobody", getpass.getuser()):
        return "user"
    if word in _BUILT_IN or (_is_program(word) and not _is_user(word)):
        return "command"
    starts_one = following[0] in "/[" or following in _BUILT_IN or _is_program(following)
    return "either" if starts_one else "command"


@cache
def _is_program(name: str) -> bool:
    return shutil.which(name) is not None


@cache
def _is_user(name: str) -> bool:
    try:
        return bool(pwd.getpwnam(name))
    except KeyError:
        return False
