"""The limits of groups and tenants. They are kept in the store, and hold for the whole fleet at once."""

from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from matins.client.arguments import checked, reference
from matins.client.base import ClientBase
from matins.core.errors import ForbiddenError, InputError, NotFoundError
from matins.core.model.base import did_you_mean, explain, quoted
from matins.core.model.limits import Group, GroupLimits, Tenant, TenantLimits
from matins.core.model.values import DEFAULT_TENANT, Name, check_tenant

_L = TypeVar("_L", GroupLimits, TenantLimits)


class LimitMethods(ClientBase):
    def groups(self) -> list[Group]:
        """Those that were set, and those of the settings."""
        self._refuse_tenant()
        store = self._lookup.open()
        of_roles, rules = store.limits.read(), store.rules.all("group")
        sizes = self._settings.current.concurrency_groups | (of_roles.groups if of_roles else {})
        names = sorted({*sizes, *rules})
        return [
            Group(
                name=name,
                **{"concurrency": sizes.get(name)} | rules.get(name, {}),
                running=used.running,
                waiting=used.waiting,
                started=used.started,
            )
            for name, used in zip(names, store.rules.usage("group", names), strict=True)
        ]

    def set_group(self, /, name: str, **limits: Any) -> Group:
        """`concurrency` and `rate`. One that is left out stays as it is, and None removes one."""
        self._refuse_tenant()
        name = _group_name(name)
        self._lookup.open().rules.change("group", name, lambda old: self._group_limits(name, old, limits))
        return next(each for each in self.groups() if each.name == name)

    def remove_group(self, name: str) -> None:
        """What the settings say of it then holds; and with nothing there, its jobs run one at a time."""
        self._refuse_tenant()
        rules = self._lookup.open().rules
        if (name := reference(name)) not in (known := rules.all("group")):
            hint = did_you_mean(name, known) or " One under [concurrency_groups] is removed there."
            raise NotFoundError(f"No limit was set for the group {quoted(name)}.{hint}")
        rules.change("group", name, lambda _: GroupLimits())

    def tenants(self) -> list[Tenant]:
        """Those that have a job or a limit. The default one comes first."""
        store = self._lookup.open()
        if store.tenant:
            return self._tenants([store.tenant])
        others = {*store.rules.tenants_with_jobs(), *store.rules.all("tenant")} - {DEFAULT_TENANT}
        default, *found = self._tenants([DEFAULT_TENANT, *sorted(others)])
        jobs = store.fleet.counts().jobs - sum(each.jobs for each in found)
        return [default.model_copy(update={"jobs": jobs}), *found]

    def set_tenant(self, /, name: str, **limits: Any) -> Tenant:
        """`concurrency`, `max_jobs`, `min_interval` and `daily_budget`, as in `set_group`."""
        self._refuse_tenant()
        name = checked(check_tenant, name, "name")
        _check_some(TenantLimits, limits)
        self._lookup.open().rules.change("tenant", name, lambda old: _limits(TenantLimits, old | limits))
        return (self.tenants() if name == DEFAULT_TENANT else self._tenants([name]))[0]

    def remove_tenant(self, name: str) -> None:
        """Only its limits. Its jobs and tokens stay."""
        self._refuse_tenant()
        rules = self._lookup.open().rules
        if (name := reference(name)) not in (known := rules.all("tenant")):
            raise NotFoundError(f"No limit was set for the tenant {quoted(name)}.{did_you_mean(name, known)}")
        rules.change("tenant", name, lambda _: TenantLimits())

    def _tenants(self, names: list[str]) -> list[Tenant]:
        store = self._store
        rules, spent = store.rules.all("tenant"), store.memory.tenants_spent_today(names)
        return [
            Tenant(
                name=name,
                **rules.get(name, {}),
                jobs=used.jobs,
                running=used.running,
                waiting=used.waiting,
                spent_today=cost,
            )
            for name, used, cost in zip(names, store.rules.usage("tenant", names), spent, strict=True)
        ]

    def _group_limits(self, name: str, old: dict[str, Any], given: dict[str, Any]) -> GroupLimits:
        _check_some(GroupLimits, given)
        new = _limits(GroupLimits, old | given)
        if not (new.concurrency or new.rate):
            raise InputError(
                f"A group needs a concurrency or a rate. To remove it: `matins group remove {name}`"
            )
        return new

    def _refuse_tenant(self) -> None:
        if self._store.tenant:
            raise ForbiddenError("Only the installation's owner may do that, and this token is a tenant's.")


def _check_some(kind: type[_L], given: dict[str, Any]) -> None:
    if not given:
        raise InputError(f"Give a limit to set: {', '.join(kind.model_fields)}.")


def _limits(kind: type[_L], values: dict[str, Any]) -> _L:
    try:
        return kind.model_validate({name: None if value == "" else value for name, value in values.items()})
    except ValidationError as error:
        raise InputError(explain(error, kind), field=str(error.errors()[0]["loc"][0])) from None


def _group_name(name: str) -> str:
    try:
        return TypeAdapter(Name).validate_python(reference(name))
    except ValidationError:
        raise InputError(
            "A group's name is one line of up to 200 characters, such as: github", field="name"
        ) from None
