"""Settings: defaults, then `matins.toml`, then the environment."""

from matins.core.settings.load import load_settings
from matins.core.settings.model import Settings

__all__ = ["Settings", "load_settings"]
