"""An application's functions: how a job names one, and what a worker needs in order to import it."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from sysconfig import get_path
from typing import Any

from matins.core.distribution import SLIM
from matins.core.errors import InputError

_DJANGO = "DJANGO_SETTINGS_MODULE"


def name_of(function: object) -> str:
    """As `module:function`."""
    module, name = getattr(function, "__module__", None), getattr(function, "__qualname__", None)
    owner = getattr(function, "__self__", None)
    if (
        not (callable(function) and module and name)
        or "<" in name
        or not isinstance(owner, type | type(sys) | None)
    ):
        raise InputError(
            f"A worker cannot import {name or repr(function)[:100]}. "
            "Give a function that is defined at the top of a module, or its name as module:function.",
            field="call",
        )
    if module == "__main__":
        raise InputError(f"A worker cannot import {name} from a script. Move it to a module.", field="call")
    return f"{module}:{name}"


def surroundings(call: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options, with defaults under which a worker imports the function as this process would."""
    defaults: dict[str, Any] = {}
    if folder := _import_root(call.partition(":")[0].partition(".")[0]):
        defaults["workdir"] = str(folder)
    if options.get("inline"):
        return defaults | options
    if SLIM and Path(sys.executable).name.startswith("python"):  # a worker's Python is another one
        defaults["interpreter"] = sys.executable
    if "django" in sys.modules and (settings := os.environ.get(_DJANGO)):
        if isinstance(more := options.get("preload") or [], list | tuple | str):
            more = [more] if isinstance(more, str) else more
            options = options | {"preload": list(dict.fromkeys(["django", *more]))}
        if isinstance(own := options.get("env") or {}, dict):
            options = options | {"env": {_DJANGO: settings} | own}
    return defaults | options


def _import_root(top: str) -> Path | None:
    """None if it is installed, or not here at all."""
    try:
        spec = find_spec(top)
    except (ValueError, ImportError):
        return None
    if spec is None:
        return None
    if not (place := next(iter(spec.submodule_search_locations or []), spec.has_location and spec.origin)):
        return None
    root = Path(place).parent
    is_installed = root.name in ("site-packages", "dist-packages") or root.is_relative_to(get_path("stdlib"))
    return None if is_installed else root
