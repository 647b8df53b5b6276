import subprocess
import sys

from tests.support.installing import ROOT


def from_conda_forge(name, package=None):
    prefix = ROOT / ".cache" / name
    if not (prefix / "bin" / name).exists():
        subprocess.run(
            [sys.executable, "-m", "matins.store.embedded.fetch", prefix, package or name], check=True
        )
    return prefix / "bin" / name
