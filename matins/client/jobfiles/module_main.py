"""The program that imports an application's module, under its own Python, and prints its `@job`s as JSON."""

import inspect
import json
import os
import sys
from datetime import date, timedelta
from importlib import import_module
from typing import Any


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.3f}s"
    if isinstance(value, date | os.PathLike):
        return value.isoformat() if isinstance(value, date) else os.fspath(value)
    raise TypeError(f"{type(value).__name__} is not JSON")


def read(name: str) -> dict[str, Any]:
    from matins.core.declaring import declarations
    from matins.core.errors import InputError
    from matins.core.functions import name_of, surroundings

    if os.environ.get("DJANGO_SETTINGS_MODULE"):
        import_module("django").setup()
    module = import_module(name)
    jobs = []
    for function, options in declarations:
        is_inside = f"{getattr(function, '__module__', '')}.".startswith(f"{name}.")
        if not (is_inside or any(each is function for each in vars(module).values())):
            continue
        code = getattr(inspect.unwrap(function), "__code__", None)
        where = f"{code.co_filename}:{code.co_firstlineno}" if code else name
        try:
            call = name_of(function)
            inspect.signature(function).bind(**options.get("args") or {})
            described = {"name": call.partition(":")[2]} | surroundings(call, options) | {"call": call}
            jobs.append({"where": where, "options": json.loads(json.dumps(described, default=_plain))})
        except (InputError, TypeError, ValueError) as error:
            return {"error": f"{where}: {error}"}
    zone = os.environ.get("TZ")  # which Django sets, and by which the application's own client goes
    return {
        "jobs": jobs,
        "zone": zone if "django" in sys.modules else None,
        "file": getattr(module, "__file__", None) or name,
    }


if __name__ == "__main__":
    sys.path[0] = os.getcwd()  # noqa: PTH109
    with os.fdopen(os.dup(1), "w") as result:
        os.dup2(2, 1)
        json.dump(read(sys.argv[1]), result)
