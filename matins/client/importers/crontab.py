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

from matins.client.importers.crontab_times import entry_in, read_times
from matins.client.importers.foreign_job import NO_TIMEOUT, ForeignJob
from matins.client.importers.record import left_out
from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.textfile import pasted

_VARIABLE = re.compile(r"""(["']?)([A-Za-z_]\w*)\1[ \t]*=[ \t]*(.*)""", re.ASCII)
_FLAGS = re.compile(r"^(?:-[A-Za-z]+[ \t]+)+")
_HABITS = {"overlap": "allow", "catch_up": "skip", "timeout": NO_TIMEOUT}  # as cron behaves
_BUILT_IN = (
    "cd",
    "test",
    "exec",
    "source",
    "export",
    "command",
    "eval",
    "if",
    "for",
    "while",
    "time",
    "umask",
)
_NOT_THE_JOBS = ("MAILTO", "CRON_TZ")
_WITHOUT_COUNTERPART = ("MAILFROM", "RANDOM_DELAY", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING")


def read_crontab(text: str, path: Path, zone: str, system: bool | None) -> Iterator[ForeignJob]:
    """`system` says whether it has a user column; None leaves that to be told from the file."""
    lines = [(number, line.lstrip(" \t")) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line.strip() and not line.startswith("#")]
    commands = [entry.rest for _, line in lines if (entry := entry_in(line))]
    if not commands and (stray := next((each for each in lines if not _VARIABLE.fullmatch(each[1])), None)):
        raise InputError(
            f"{path} is not a crontab, nor Hermes Agent's or OpenClaw's JSON: line {stray[0]} is no entry. "
            + (pasted(stray[1]) or "For a file of Matins' own, use `matins apply`.")
        )
    guessed, system = system is None, _has_users(path, commands) if system is None else system
    variables: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for number, line in lines:
        if match := _VARIABLE.fullmatch(line):
            variables[match[2]] = re.sub(r"""^(["'])(.*)\1$""", r"\2", match[3].rstrip())
            continue
        # Two equal lines run twice, so each has an identity of its own.
        seen[spelled := " ".join([variables.get("CRON_TZ", ""), *line.split()])] += 1
        found = ForeignJob(f"line {number}", f"{spelled} {seen[spelled]}")
        if not (entry := entry_in(line)):
            found.junk = (
                f"It is no entry or variable. {pasted(line) or 'An entry is five fields and a command.'}"
            )
        elif entry.times.lower() == "@reboot":
            found.junk = "Matins has no counterpart for @reboot. Leave it in cron, or make it a service."
        else:
            read_times(entry.times, found)
            _surroundings(variables, zone, found)
            command = _without_flags(_without_user(entry.rest, found) if system else entry.rest, found)
            if guessed and not system:
                _doubt_first_word(command, found)
            found.options["command"] = _with_input(command, found)
        yield found


def _without_user(text: str, found: ForeignJob) -> str:
    user, command = (*text.split(None, 1), "")[:2]
    if user != getpass.getuser():
        found.needs.append(
            f"Cron runs it as {quoted(user)}. Give it a --pool whose workers run as that user."
        )
    return command


def _without_flags(text: str, found: ForeignJob) -> str:
    command = _FLAGS.sub("", text)
    for flag in dict.fromkeys(re.findall(r"\w", text.removesuffix(command))):
        if flag == "n":  # mail only when it fails
            found.options |= {"failure_target": found.options["deliver"], "deliver": None}
        elif flag == "s":
            found.options["overlap"] = "skip"
        elif flag == "q":
            found.notes.append("Its -q kept it out of cron's log. Matins records every run.")
        else:
            found.needs.append(f"Matins does not know cron's flag -{flag}, and left it out.")
    return command


def _doubt_first_word(command: str, found: ForeignJob) -> None:
    word, following = (*command.split(None, 2), "", "")[:2]
    unknown = re.fullmatch(r"[a-z_][\w.-]*", word) and word not in _BUILT_IN and not _is_program(word)
    # `appuser php artisan` reads as a command too, but it could not run here either way.
    if unknown and re.match(r"""[\w$~.({"'\[]|\S*/""", following):
        found.needs.append(
            f"{quoted(word)} is no program here, and may be a user. If it is, remove the job, "
            "and import with --format system-crontab."
        )


def _with_input(command: str, found: ForeignJob) -> str:
    """An unescaped % ends the command. The rest is its standard input, with a line end for each further %."""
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
    return command if command.endswith("\\ ") else command.rstrip()


def _surroundings(variables: dict[str, str], zone: str, found: ForeignJob) -> None:
    found.options |= {
        **_HABITS,
        "timezone": variables.get("CRON_TZ") or zone,
        "workdir": variables.get("HOME"),
        "env": {
            name: value
            for name, value in variables.items()
            if name not in (*_NOT_THE_JOBS, *_WITHOUT_COUNTERPART)
        },
    }
    found.notes += left_out([name for name in _WITHOUT_COUNTERPART if variables.get(name)])
    if variables.get("CRON_TZ", zone) not in (zone, ""):
        found.notes.append(
            f"It fires by CRON_TZ, as under cronie. Debian's and Ubuntu's cron ignore that: to keep their times, "
            f"give it --tz {zone}."
        )
    readers = variables.get("MAILTO", "").replace(",", " ").split()
    found.options["deliver"] = [f"email:{each}" for each in readers if "@" in each] or None
    if local := [each for each in readers if "@" not in each]:
        found.notes.append(f"Matins cannot mail the local user {quoted(local[0])}. Give the job --deliver.")


def _has_users(path: Path, commands: list[str]) -> bool:
    if path.absolute() == Path("/etc/crontab") or path.absolute().parent.name == "cron.d":
        return True
    words = [(*command.split(None, 1), "")[:2] for command in commands]
    kinds = {_kind(word, (*_FLAGS.sub("", rest).split(None, 1), "")[0]): word for word, rest in words}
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
