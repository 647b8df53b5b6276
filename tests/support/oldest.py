"""The oldest versions that matins-slim allows."""

import tomllib

from tests.support.installing import ROOT

SLIM = tomllib.loads((ROOT / "slim" / "pyproject.toml").read_text())["project"]

# What the manual promises that an application may keep.
APPLICATION = ("celery[redis]==5.5.3", "redis==5.2.1", "pydantic==2.9.2")

SLIM_FLOORS = sorted(
    {
        requirement.partition(",")[0].replace(">=", "==")
        for group in (SLIM["dependencies"], *SLIM["optional-dependencies"].values())
        for requirement in group
    }
)
