"""`matins group` and `matins tenant`."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from matins.cli.common import AsJson, client
from matins.cli.terminal import Cell, print_json, print_table, say, tell, warn
from matins.core.errors import InputError
from matins.core.model.limits import Group, Tenant
from matins.core.model.run import dollars
from matins.core.model.time import format_duration, millis

Action = Annotated[
    Literal["set", "list", "remove"], typer.Argument(metavar="ACTION", help="set, list or remove.")
]
Name = Annotated[str | None, typer.Argument(metavar="NAME")]
Concurrency = Annotated[str | None, typer.Option(metavar="N", help="Runs at once.")]


def group(
    action: Action = "list",
    name: Name = None,
    concurrency: Concurrency = None,
    rate: Annotated[
        str | None,
        typer.Option(metavar="N/PERIOD", help="Never more than N starts in any such period: 10/s, 100/5m."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Limit the jobs of a concurrency group, on all workers at once. An empty value removes a limit.

    matins group set github --concurrency 4 --rate 10/s
    matins group list
    """
    matins, limits = client(), _given("group", action, name, concurrency=concurrency, rate=rate)
    if action == "remove":
        matins.remove_group(name or "")
        _say_removed(
            name, as_json, "A job that is still in it runs under [concurrency_groups], or one at a time."
        )
    elif action == "set":
        changed = matins.set_group(name or "", **limits)
        print_json(changed) if as_json else _print_groups([changed])
    else:
        print_json(matins.groups()) if as_json else _print_groups(matins.groups())


def tenant(
    action: Action = "list",
    name: Name = None,
    concurrency: Concurrency = None,
    max_jobs: Annotated[str | None, typer.Option(metavar="N", help="Jobs that it may have.")] = None,
    min_interval: Annotated[
        str | None, typer.Option(metavar="DURATION", help="No new schedule of its may fire more often.")
    ] = None,
    daily_budget: Annotated[
        str | None, typer.Option(metavar="DOLLARS", help="What its agents may spend in a UTC day.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Limit a tenant, on all workers at once. An empty value removes a limit.

    matins tenant set acme --concurrency 5 --max-jobs 100 --min-interval 5m
    matins tenant list
    """
    typed = {"max_jobs": max_jobs, "min_interval": min_interval, "daily_budget": daily_budget}
    matins, limits = client(), _given("tenant", action, name, concurrency=concurrency, **typed)
    if action == "remove":
        matins.remove_tenant(name or "")
        _say_removed(name, as_json, "Its jobs and tokens stay.")
    elif action == "set":
        changed = matins.set_tenant(name or "", **limits)
        print_json(changed) if as_json else _print_tenants([changed])
        is_over = changed.jobs > (changed.max_jobs or changed.jobs)
        warn(["It has more jobs than that already. They stay, and it can add none."] * is_over)
        warn(["The jobs that it has keep their schedules."] * bool(min_interval and changed.jobs))
    else:
        print_json(matins.tenants()) if as_json else _print_tenants(matins.tenants())


def _given(command: str, action: str, name: str | None, **typed: str | None) -> dict[str, str]:
    limits = {option: value for option, value in typed.items() if value is not None}
    if (name is None) != (action == "list") or bool(limits) != (action == "set"):
        rest = {"set": " NAME --concurrency N", "remove": " NAME"}.get(action, "")
        raise InputError(f"Write it like: matins {command} {action}{rest}")
    return limits


def _say_removed(name: str | None, as_json: bool, more: str) -> None:
    print_json({"name": name, "removed": True}) if as_json else say(f"Removed the limits of {name}. {more}")


def _print_groups(groups: Sequence[Group]) -> None:
    rows: list[list[Cell]] = [
        [
            each.name,
            _of(each.running, each.concurrency),
            each.rate and f"{each.started:,} of {each.rate}",
            _waiting(each.waiting),
        ]
        for each in groups
    ]
    if rows:
        print_table(["GROUP", "RUNNING", "STARTED", "WAITING"], rows, ["GROUP"])
    else:
        tell("No group has a limit. Set one: matins group set NAME --concurrency 4")


def _print_tenants(tenants: Sequence[Tenant]) -> None:
    rows: list[list[Cell]] = [
        [
            each.name,
            _of(each.jobs, each.max_jobs),
            _of(each.running, each.concurrency),
            _waiting(each.waiting),
            format_duration(millis(each.min_interval)) if each.min_interval else None,
            _spent(each),
        ]
        for each in tenants
    ]
    print_table(["TENANT", "JOBS", "RUNNING", "WAITING", "MIN INTERVAL", "SPENT TODAY"], rows, ["TENANT"])


def _of(used: int, most: int | None) -> str:
    return f"{used:,} of {most:,}" if most else f"{used:,}"


def _waiting(count: int) -> Cell:
    return f"{count:,}", "yellow" if count else "dim"


def _spent(tenant: Tenant) -> Cell:
    spent = dollars(tenant.spent_today) if tenant.spent_today else "$0"
    return (
        f"{spent} of ${tenant.daily_budget:g}"
        if tenant.daily_budget
        else spent
        if tenant.spent_today
        else None
    )
