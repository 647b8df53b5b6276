"""Finds and reads the settings."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationError
from pydantic_settings import SettingsError

from matins.core.errors import InputError
from matins.core.model.base import explain
from matins.core.settings.model import Settings, check_namespace
from matins.core.settings.platforms import add_usual_variables
from matins.core.settings.redis_url import RedisUrl
from matins.core.settings.values import Section
from matins.core.textfile import parse_toml, read_text

_MAX_FILE = 1 << 20


def load_settings() -> Settings:
    home, path = home_folder(), config_file()
    values = _read_toml(path) if os.environ.get("MATINS_CONFIG") or os.path.lexists(path) else {}
    usual = add_usual_variables(values)
    if "home" in values:
        raise InputError(f"home in {path}: move it under [delivery], or set the folder with MATINS_HOME.")

    def where(key: str) -> str:
        variable = "MATINS_" + key.upper().replace(".", "__")
        from_environment = any(name == variable or name.startswith(f"{variable}__") for name in os.environ)
        return variable if from_environment else usual.get(key, f"{key} in {path}")

    # pydantic-settings takes arguments that start with _ as orders to itself.
    for key in values:
        if key.startswith("_"):
            raise InputError(f"{where(key)} is not known. Remove it.")
    try:
        settings = Settings(**values, home=home)
    except ValidationError as error:
        raise InputError(explain(error, Settings, where)) from None
    except SettingsError as error:
        raise InputError(f"{error}. Set one key at a time, as in MATINS_DELIVERY__TIMEOUT=30s.") from None
    return settings.model_copy(update={"home": home})


class _Place(Section):
    redis_url: RedisUrl | None = None
    broker_url: RedisUrl | None = None
    namespace: Annotated[str, AfterValidator(check_namespace)] | None = None


def at_place(settings: Settings, place: Mapping[str, str | None]) -> Settings:
    if not any(place.values()):
        return settings
    try:
        checked = _Place.model_validate({name: value for name, value in place.items() if value})
    except ValidationError as error:
        raise InputError(explain(error, _Place)) from None
    return settings.model_copy(update={name: value for name, value in checked if value})


def config_file() -> Path:
    named = os.environ.get("MATINS_CONFIG")
    return Path(named).expanduser() if named else home_folder() / "matins.toml"


def home_folder() -> Path:
    if named := os.environ.get("MATINS_HOME"):
        return Path(named).expanduser().resolve()
    from platformdirs import user_data_path

    return user_data_path("matins").resolve()


def _read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path, _MAX_FILE, "Mend that, or change MATINS_CONFIG."), path)
