"""What the command does in matins-slim, before any library of the command line is loaded."""

import sys

from matins.core import distribution
from matins.core.errors import NotInstalledError

_NEED_FULL = {"beat", "deliver", "demo", "flower", "mcp", "service", "up", "web", "worker"}


def exit_unless_installed(command: str | None) -> None:
    try:
        if command in _NEED_FULL:
            distribution.require_full(f"`matins {command}`")
        distribution.require_extra("cli", "The command line")
    except NotInstalledError as error:
        if command in ("-h", "--help"):
            print(f"This is matins-slim, the Python client of Matins. {error}")
            sys.exit()
        sys.exit(f"Error: {error}")
