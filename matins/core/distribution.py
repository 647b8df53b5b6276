"""Which distribution installed this code: `matins`, or `matins-slim`, which brings only the client's libraries."""

import re
from functools import cache
from pathlib import Path

from matins.core.errors import NotInstalledError

SLIM = Path(__file__).parents[2].name == "matins_slim"  # see slim/src/matins.py
NAME = "matins-slim" if SLIM else "matins"


def version() -> str:
    return _installed(NAME) or "unknown"


def require_full(what: str, otherwise: str = "") -> None:
    """Even if the application has the libraries: the roles work only with the versions that `matins` asks for."""
    if SLIM:
        raise NotInstalledError(
            f"{what} needs the full package, and this is matins-slim, the client alone. Install matins, best in "
            f"an environment of its own: `pipx install .` in the checkout. {otherwise}".strip()
        )


def require_extra(extra: str, what: str) -> None:
    """The full package has all that the extras of matins-slim add."""
    if SLIM and (lacking := _lacking_for(extra)):
        raise NotInstalledError(
            f"{what} needs {', '.join(lacking)}. Install matins-slim[{extra}]: "
            f"`pip install './slim[{extra}]'` in the checkout."
        )


def version_findings() -> list[str]:
    """For an application that asked for one version of the client, and gets another."""
    if (slim := _installed("matins-slim")) in (None, version()):
        return []
    return [
        f"matins-slim {slim} is installed beside matins {version()}, which is used in its place. "
        "Install the same version of both."
    ]


@cache
def _lacking_for(extra: str) -> list[str]:
    """An application may have one of these libraries for its own use, but too old for ours."""
    from importlib.metadata import requires

    floors = re.findall(rf"^(.+)>=(.+); extra == .{extra}.$", "\n".join(requires(NAME) or []), re.MULTILINE)
    return [
        f"{name}>={floor}" for name, floor in floors if _numbers(_installed(name) or "") < _numbers(floor)
    ]


def _installed(name: str) -> str | None:
    from importlib.metadata import distributions  # slow to import

    return next((each.version for each in distributions(name=name)), None)


def _numbers(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", version)]
