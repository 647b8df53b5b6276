"""Matins for an application's own tests: the real scripts on fakeredis, with a clock that the test moves."""

from importlib.util import find_spec

from matins.core.distribution import NAME
from matins.core.errors import NotInstalledError

if not all(map(find_spec, ("fakeredis", "lupa", "psutil"))):
    raise NotInstalledError(f"matins.testing needs an extra. Install {NAME}[testing].")

from matins.testing.fake import FakeMatins
from matins.testing.platforms import Delivered

__all__ = ["Delivered", "FakeMatins"]
