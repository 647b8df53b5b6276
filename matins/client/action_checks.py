"""Signs that a job's command or function will not do as meant. Nothing of the job is run or imported to tell."""

import os
import re
import shutil
import symtable
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from matins.core.model.base import did_you_mean
from matins.core.model.job import Definition
from matins.core.settings.places import located, workdir

_GIVE_WORKDIR = 'Edit the job with --workdir . or, if a file holds it, write workdir = "." there.'
_UNLESS = "Runs will fail unless the workers have it."
# Up to the first word that a shell would do anything with. Variables that are set in front are passed over.
_PLAIN_START = re.compile(r"\s*(?:(?!PATH=)\w+=[\w./:,-]* +)*((?:[\w./~+-]+(?: +|$|(?=[;&|\n])))+)")
_PIPE = re.compile(r"(?<![|>])\|(?!\|)")
_NO_PIPES = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?:^|\s)#.*|(?:\bin|;;)\s+[\w*.| -]+\)""")
_BUILT_INS = (
    ". alias case cd command declare echo eval exec exit export false for function getopts hash if kill "
    "let local printf pushd pwd read readonly select set shift shopt source test time times trap true "
    "type typeset ulimit umask unset until wait while "
)
_OF_THE_SHELL = set(_BUILT_INS.split())
_found_programs: set[tuple[str, str | None]] = set()  # a file of thousands of jobs names few programs


def action_warnings(job: Definition, here: Path) -> Iterator[str]:
    """`here` is the folder that the job was typed in, or that of its file."""
    if job.command and (start := _PLAIN_START.match(job.command)):
        yield from _command_warnings(start[1].split(), job, here)
    if job.command and _hides_failures(job.command):
        yield (
            "Only the last command of a pipe decides whether the run fails. To count them all, "
            "begin the command with `set -o pipefail;` and give --env SHELL=/bin/bash."
        )
    if job.call:
        module, _, function = job.call.partition(":")
        yield from _call_warnings(module, function, job, here)


def _hides_failures(command: str) -> bool:
    return "pipefail" not in command and _PIPE.search(_NO_PIPES.sub("", command)) is not None


def _command_warnings(words: list[str], job: Definition, here: Path) -> Iterator[str]:
    program, folder = words[0], workdir(job)
    for word in words if "/" in program else words[1:]:
        if re.search(r"\w[./]\w|^\./", word) and _exists(here / word) and not _exists(folder / word):
            yield f"{word} is in {here.resolve()}, but the command runs in {folder}. {_GIVE_WORKDIR}"
            return
    if "/" in program:
        if not _exists(path := located(program, folder)):
            yield f"There is no {path} on this machine. {_UNLESS}"
        elif not os.access(path, os.X_OK):
            yield f"{path} is not executable. Mend that with chmod +x."
    elif program not in _OF_THE_SHELL and not _on_path(program, job.env.get("PATH")):
        yield f"There is no program {program} on the PATH here. {_UNLESS}"


def _on_path(program: str, path: str | None) -> bool:
    if (program, path) not in _found_programs and shutil.which(program, path=path):
        _found_programs.add((program, path))
    return (program, path) in _found_programs


def _call_warnings(module: str, function: str, job: Definition, here: Path) -> Iterator[str]:
    top, *inner = module.split(".")
    folder = workdir(job)
    spec = _module_in(top, [folder, *filter(None, (job.env.get("PYTHONPATH") or "").split(os.pathsep))])
    if not (spec and spec.origin):
        if (near := _module_in(top, [here])) and near.origin:
            yield f"{top} is in {here.resolve()}, but the job imports from {folder}. {_GIVE_WORKDIR}"
            return
        if job.interpreter:  # which has packages of its own
            return
        spec = _installed(top) or spec
    for name in inner:
        if not (spec and spec.submodule_search_locations):  # such as os.path, which only an import reveals
            break
        spec = _module_in(name, list(spec.submodule_search_locations))
    else:
        if spec and spec.origin and spec.origin.endswith(".py") and _exists(source := Path(spec.origin)):
            names, name = _names_in(source, source.stat().st_mtime_ns), function.partition(".")[0]
            if names is not None and name not in names:
                yield f"{source} has no {name}.{did_you_mean(name, names)} {_UNLESS}"
    if not spec:
        yield f"There is no module {module} in {folder}, and none is installed here. {_UNLESS}"


def _module_in(name: str, folders: Sequence[Path | str]) -> ModuleSpec | None:
    return PathFinder.find_spec(name, [os.path.abspath(each) for each in folders])  # noqa: PTH100


def _installed(name: str) -> ModuleSpec | None:
    if name in sys.modules:
        return sys.modules[name].__spec__
    return find_spec(name) if name else None


@lru_cache(maxsize=256)
def _names_in(source: Path, _changed_at: int) -> frozenset[str] | None:
    """None if the module may have names that its text does not show."""
    try:
        text = source.read_text(encoding="utf-8-sig")
        names = frozenset(symtable.symtable(text, str(source), "exec").get_identifiers())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None
    return None if names & {"__getattr__", "globals", "setattr"} or "import *" in text else names


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - never raises
