"""Finds and reads the settings."""

import codecs
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import SettingsError

from matins.errors import InputError
from matins.model.base import explain
from matins.settings.model import Settings
from matins.settings.platforms import add_usual_variables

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


def config_file() -> Path:
    named = os.environ.get("MATINS_CONFIG")
    return Path(named).expanduser() if named else home_folder() / "matins.toml"


def home_folder() -> Path:
    if named := os.environ.get("MATINS_HOME"):
        return Path(named).expanduser().resolve()
    from platformdirs import user_data_path

    return user_data_path("matins").resolve()


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Mend that, or change MATINS_CONFIG."
        ) from None
    if len(data) > _MAX_FILE:
        raise InputError(f"{path} is larger than 1 MiB, so it is not a settings file. Check MATINS_CONFIG.")
    text = _decode(data, path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_toml_hint(text, str(error))}") from None


def _decode(data: bytes, path: Path) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} of {path} is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save the file as UTF-8.")
    return re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff")).rstrip("\x1a")


def _toml_hint(text: str, error: str) -> str:
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1] if number else text.splitlines()[-1]
    if re.search("[\u201c\u201d\u2018\u2019]", line):
        return 'That line has curly quotes; use straight ones: "like this".'
    if re.search("[\u00a0\u200b\u202f]", line):
        return "That line has a no-break or invisible space; retype its spaces."
    if line.startswith("```"):
        return "Remove the ``` lines around it."
    if "\\" in line:
        return "A backslash needs single quotes around its text."
    return 'Write each key once, as key = "value", with quotes around text and durations.'
