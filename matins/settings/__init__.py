"""Settings: defaults, then `matins.toml`, then the environment."""

from matins.settings.load import load_settings
from matins.settings.model import Settings

__all__ = ["Settings", "load_settings"]
