"""Groups and tenants: how their limits stand, and the form that sets them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import ValidationError

from matins.client.pages import Page
from matins.core.errors import InputError, NotFoundError
from matins.core.model.base import explain
from matins.core.model.limits import Group, GroupLimits, Tenant, TenantLimits
from matins.core.model.time import format_duration, millis
from matins.web.caller import Caller, CurrentCaller, open_to
from matins.web.dashboard import wording
from matins.web.dashboard.filtering import Typed
from matins.web.dashboard.rendering import Form, page, redirect

router = APIRouter()

Kind = Literal["group", "tenant"]
_MODELS: dict[Kind, type[GroupLimits | TenantLimits]] = {"group": GroupLimits, "tenant": TenantLimits}
_ROWS = 30  # of each table


@router.get("/limits")
@open_to("read")
def limits(caller: CurrentCaller, q: Typed = "", cursor: Annotated[int, Query(ge=0)] = 0) -> Response:
    """Those that runs wait for come first."""
    everyone: list[Group | Tenant] = [
        *([] if caller.token.tenant else caller.client.groups()),
        *caller.client.tenants(),
    ]
    matching = [each for each in everyone if q.strip().casefold() in each.name.casefold()]
    matching.sort(key=lambda each: not each.waiting)
    groups, tenants = ([each for each in matching if isinstance(each, kind)] for kind in (Group, Tenant))
    end = cursor + _ROWS
    return page(
        caller.request,
        "limits.html",
        q=q,
        groups=groups[cursor:end],
        group_count=len(groups),
        tenant_count=len(tenants),
        found=Page(tenants[cursor:end], str(end) if groups[end:] or tenants[end:] else None),
    )


@router.get("/limits/edit")
@open_to("owner")
def limits_form(caller: CurrentCaller, kind: Kind, name: str = "") -> Response:
    return _form(caller, kind, {"name": name, "shown": name} | _texts(caller, kind, name), {})


@router.post("/limits/edit")
@open_to("owner")
def set_limits(caller: CurrentCaller, kind: Kind, form: Form) -> Response:
    name, model = form.get("name", "").strip(), _MODELS[kind]
    given = {field: form.get(field, "").strip() or None for field in model.model_fields}
    errors = {} if name else {"name": f"Name the {kind}."}
    for field, text in given.items():
        try:
            model.model_validate({field: text})
        except ValidationError as error:
            errors[field] = wording.about(field, explain(error, model))
    if kind == "group" and not any(given.values()):
        errors["concurrency"] = "A group needs this, or a rate."
    if not form.get("shown"):  # a new one's empty fields do not lift the limits of one that has its name
        given = {field: text for field, text in given.items() if text}
        if not (given or errors):
            errors["concurrency"] = "Give this, or another limit."
    if not errors:
        try:
            (caller.client.set_group if kind == "group" else caller.client.set_tenant)(name, **given)
            return redirect("/limits", [f"The limits of {name} were saved."], passing=True)
        except InputError as error:
            errors["name"] = wording.about("name", str(error))
    return _form(caller, kind, form, errors)


@router.post("/limits/remove")
@open_to("owner")
def remove_limits(caller: CurrentCaller, kind: Kind, form: Form) -> Response:
    with suppress(NotFoundError):  # a double click, or a group that only the settings name
        (caller.client.remove_group if kind == "group" else caller.client.remove_tenant)(form.get("name", ""))
    kept = " What the settings say of the group still holds." if kind == "group" else ""
    return redirect("/limits", [f"The limits that were set here are removed.{kept}"], passing=True)


def _texts(caller: Caller, kind: Kind, name: str) -> dict[str, str]:
    everyone = caller.client.groups() if kind == "group" else caller.client.tenants()
    found = next((vars(each) for each in everyone if each.name == name), {})
    return {
        field: format_duration(millis(value)) if field == "min_interval" else str(value)
        for field in _MODELS[kind].model_fields
        if (value := found.get(field))
    }


def _form(caller: Caller, kind: Kind, values: Mapping[str, str], errors: Mapping[str, str]) -> Response:
    hints = {name: field.description for name, field in _MODELS[kind].model_fields.items()}
    status = 400 if errors else 200
    return page(
        caller.request, "limits_form.html", status, kind=kind, values=values, errors=errors, hints=hints
    )
