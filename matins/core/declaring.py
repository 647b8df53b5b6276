"""`@job`. It only notes the options, so importing a module that uses it is quick and touches no store."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

_F = TypeVar("_F", bound=Callable[..., object])


class Declaration(NamedTuple):
    function: Callable[..., object]
    options: dict[str, Any]


declarations: list[Declaration] = []


def job(schedule: str | list[str] | None = None, **options: Any) -> Callable[[_F], _F]:
    """Declare a job that calls this function, which stays as it is. `matins apply --module` stores it.

    It takes `Matins.add`'s options. The job's name is the function's, unless you give one.
    """
    if callable(schedule):
        raise TypeError('@job needs its schedule, as in @job("daily at 3") or @job("manual").')

    def declare(function: _F) -> _F:
        declarations.append(Declaration(function, ({"schedule": schedule} if schedule else {}) | options))
        return function

    return declare
