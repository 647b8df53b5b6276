"""Groups and tenants, with their limits."""

from fastapi import APIRouter

from matins.core.model.limits import Group, GroupLimits, Tenant, TenantLimits
from matins.web.caller import CurrentCaller, open_to

router = APIRouter()


@router.get("/groups")
@open_to("read")
def list_groups(caller: CurrentCaller) -> list[Group]:
    """Not for a tenant's token, since groups are everyone's."""
    return caller.client.groups()


@router.patch("/groups/{name:path}")
@open_to("owner")
def set_group(caller: CurrentCaller, name: str, body: GroupLimits) -> Group:
    """It makes the group, if need be. Only what is given changes, and null removes a limit."""
    return caller.client.set_group(name, **body.model_dump(exclude_unset=True))


@router.delete("/groups/{name:path}", status_code=204)
@open_to("owner")
def remove_group(caller: CurrentCaller, name: str) -> None:
    caller.client.remove_group(name)


@router.get("/tenants")
@open_to("read")
def list_tenants(caller: CurrentCaller) -> list[Tenant]:
    """A tenant's token gets only its own."""
    return caller.client.tenants()


@router.patch("/tenants/{name}")
@open_to("owner")
def set_tenant(caller: CurrentCaller, name: str, body: TenantLimits) -> Tenant:
    """Only what is given changes, and null removes a limit."""
    return caller.client.set_tenant(name, **body.model_dump(exclude_unset=True))


@router.delete("/tenants/{name}", status_code=204)
@open_to("owner")
def remove_tenant(caller: CurrentCaller, name: str) -> None:
    """Only its limits. Its jobs and tokens stay."""
    caller.client.remove_tenant(name)
