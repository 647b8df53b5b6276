"""A systemd or launchd unit that keeps `matins up` running."""

import os
import plistlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from matins.core.errors import InputError
from matins.core.settings import Settings
from matins.core.settings.load import config_file

_LABEL = "matins"


@dataclass(frozen=True, slots=True)
class Unit:
    path: Path
    text: str
    start: str  # what the user runs next


def unit_for(system: str, settings: Settings) -> Unit:
    """No secret goes in it: a service's keys belong in matins.toml."""
    command = [sys.executable, "-P", "-m", "matins", "up"]
    variables = {"MATINS_HOME": str(settings.home), "PATH": os.environ.get("PATH", os.defpath)}
    if os.environ.get("MATINS_REDIS_URL"):
        raise InputError(
            f"A service would not see MATINS_REDIS_URL. Move it to {config_file()} as redis_url."
        )
    variables |= {name: os.environ[name] for name in ("MATINS_NAMESPACE",) if os.environ.get(name)}
    if os.environ.get("MATINS_CONFIG"):
        variables["MATINS_CONFIG"] = str(config_file().absolute())
    # Long enough for runs to finish or be handed back, and then for the last sends.
    stop_timeout = int((settings.worker.grace + settings.delivery.timeout).total_seconds()) + 20
    return (_launchd if system == "launchd" else _systemd)(command, variables, stop_timeout, settings.home)


def _systemd(command: list[str], variables: dict[str, str], stop_timeout: int, _home: Path) -> Unit:
    lines = [
        "[Unit]",
        "Description=Matins",
        "",
        "[Service]",
        f"ExecStart={' '.join(_quoted(word).replace('$', '$$') for word in command)}",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        "Restart=on-failure",
        "RestartSec=2",
        "# Only `up` is signalled: it stops the roles in order, and the store must outlive them.",
        "KillMode=process",
        f"TimeoutStopSec={stop_timeout}",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
    start = (
        f"systemctl --user daemon-reload && systemctl --user enable --now {_LABEL} && loginctl enable-linger"
    )
    return Unit(folder / f"{_LABEL}.service", "\n".join(lines) + "\n", start)


def _quoted(text: str) -> str:
    if not text.isprintable():
        raise InputError(
            "A path here holds a control character, which no unit can. Check PATH and MATINS_HOME."
        )
    return '"' + re.sub(r'(["\\])', r"\\\1", text).replace("%", "%%") + '"'


def _launchd(command: list[str], variables: dict[str, str], stop_timeout: int, home: Path) -> Unit:
    values = {
        "Label": _LABEL,
        "ProgramArguments": command,
        "EnvironmentVariables": variables,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},  # so that `matins down` is not undone
        "ExitTimeOut": stop_timeout,
        "StandardErrorPath": str(home / "up.log"),
    }
    path = Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
    return Unit(path, plistlib.dumps(values).decode(), f'launchctl bootstrap gui/{os.getuid()} "{path}"')
