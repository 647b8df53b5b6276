"""Takes the code from the checkout around this folder. An sdist carries its own copy."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class IncludeCode(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        code = (root if (root / "PKG-INFO").exists() else root.parent) / "matins"
        place = "matins" if self.target_name == "sdist" else "matins_slim/matins"
        build_data["force_include"][str(code)] = place
