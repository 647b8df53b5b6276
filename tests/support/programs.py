"""Finds the programs that some tests need. `python -m tests.support.programs` installs those that are missing."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_UNPACKED = Path(__file__).parents[2] / ".cache" / "promtool"


def _first_that_runs(*names):
    """Being there is not enough: Ubuntu's `chromium-browser` may be a stub that asks for a snap."""
    for path in filter(None, map(shutil.which, names)):
        if subprocess.run([path, "--version"], capture_output=True, check=False).returncode == 0:
            return path
    return None


def find_chromium():
    return _first_that_runs(*_BROWSERS)


def find_promtool():
    return _first_that_runs("promtool", _UNPACKED / "usr" / "bin" / "promtool")


def _apt_as_root(*arguments):
    """Its failure is left for the search that follows: an update can fail in part, and still be enough."""
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if all(map(shutil.which, sudo)):
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=120"]
        subprocess.run([*sudo, *apt, *arguments], stdout=subprocess.DEVNULL, check=False)


def _install_chromium():
    _apt_as_root("install", "--no-install-recommends", "chromium", "fonts-liberation")


def _unpack_promtool():
    """Before Debian 13 it is part of `prometheus`, which would start a server if it were installed."""
    _UNPACKED.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for package in ("promtool", "prometheus"):
            done = subprocess.run(
                ["apt-get", "download", package], cwd=folder, capture_output=True, text=True, check=False
            )
            if archive := next(Path(folder).glob("*.deb"), None):
                subprocess.run(["dpkg-deb", "--extract", archive, _UNPACKED], check=True)
                return
    print(done.stderr, file=sys.stderr)


_NEEDED = {
    "Chromium or Chrome": (find_chromium, _install_chromium),
    "Prometheus's promtool": (find_promtool, _unpack_promtool),
}


def _missing():
    return [name for name, (find, _) in _NEEDED.items() if not find()]


def main():
    if (missing := _missing()) and shutil.which("apt-get"):
        print(f"Fetching with apt-get: {', '.join(missing)} ...", flush=True)
        _apt_as_root("update")
        for name in missing:
            _NEEDED[name][1]()
        missing = _missing()
    if missing:
        sys.exit(
            f"The tests need these on PATH, and apt-get could not provide them here: {', '.join(missing)}. "
            "Install them, or run `make quick`, which does without."
        )


if __name__ == "__main__":
    main()
