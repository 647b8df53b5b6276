"""What a run's processes inherit. Nothing here writes `os.environ` or changes directory."""

import os
import shutil
import sysconfig
import threading
from collections.abc import Mapping
from functools import lru_cache
from io import StringIO
from pathlib import Path

from matins.core.errors import InputError
from matins.core.textfile import read_text

_INHERITED = {
    *("PATH", "HOME", "USER", "SHELL", "TZ", "TMPDIR", "LANG", "LANGUAGE", "MATINS_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
}
_PROXIES = {"http_proxy", "https_proxy", "all_proxy", "no_proxy"}

_lock = threading.Lock()
_pinned: Mapping[str, str] | None = None


def pin_variables(variables: Mapping[str, str] | None) -> None:
    """While inline functions may have changed `os.environ`, these stand for it."""
    global _pinned
    with _lock:
        _pinned = variables


def worker_variables() -> Mapping[str, str]:
    with _lock:
        return os.environ.copy() if _pinned is None else _pinned


def inherited() -> dict[str, str]:
    return {
        name: value
        for name, value in worker_variables().items()
        if name in _INHERITED or name[:3] == "LC_" or name.lower() in _PROXIES
    }


def job_variables(declared: Mapping[str, str | None]) -> dict[str, str]:
    """The job's own variables. One with no value is the worker's, if the worker has it."""
    own = worker_variables() if None in declared.values() else {}
    found = {name: own.get(name) if value is None else value for name, value in declared.items()}
    return {name: value for name, value in found.items() if value is not None}


def file_variables(path: Path) -> dict[str, str]:
    """Nothing in a value is expanded."""
    from dotenv.parser import parse_stream

    if not os.path.isfile(path):  # noqa: PTH113 - never raises; and opening a pipe would block
        raise InputError(f"The env file {path} is not a file on this machine. Check --env-file.")
    found = {}
    for line in parse_stream(StringIO(read_text(path, 1_000_000))):
        if line.error or (line.key and (line.value is None or "=" in line.key)):
            text = line.original.string  # not quoted, since it may be a secret
            number = line.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
            raise InputError(
                f"Line {number} of {path} cannot be read. Write NAME=VALUE, and close any quote."
            )
        if line.key:
            found[line.key] = line.value or ""
    return found


def preferring(interpreter: Path, variables: dict[str, str]) -> dict[str, str]:
    """As if its environment had been activated."""
    path = {"PATH": f"{interpreter.parent}{os.pathsep}{variables.get('PATH', os.defpath)}"}
    is_virtual = os.path.isfile(interpreter.parent.parent / "pyvenv.cfg")  # noqa: PTH113 - never raises
    return variables | path | ({"VIRTUAL_ENV": str(interpreter.parent.parent)} if is_virtual else {})


def finding_matins(variables: dict[str, str]) -> dict[str, str]:
    """With our own folder at the end of PATH, unless `matins` is on it already."""
    return variables | {"PATH": _path_with_matins(variables.get("PATH", os.defpath))}


@lru_cache(maxsize=256)
def _path_with_matins(path: str) -> str:
    folders = [
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")),
    ]
    ours = (
        None if shutil.which("matins", path=path) else shutil.which("matins", path=os.pathsep.join(folders))
    )
    return f"{path}{os.pathsep}{Path(ours).parent}" if ours else path
