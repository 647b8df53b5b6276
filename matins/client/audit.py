"""Reading the audit trail."""

from matins.client.arguments import first, reference
from matins.client.base import ClientBase
from matins.client.lookup import Lookup
from matins.core.errors import NotFoundError
from matins.core.model.audit import AuditRecord
from matins.core.model.job import within_tenant
from matins.store.pages import PageRequest, each_page
from matins.store.repository import PAGE


class AuditMethods(ClientBase):
    def audit(
        self,
        job: str | None = None,
        *,
        tenant: str | None = None,
        action: str | None = None,
        limit: int | None = None,
    ) -> list[AuditRecord]:
        """Who changed, ran, answered or removed what, newest first. A removed job is still found."""
        lookup = self._lookup_within(tenant)
        store, job_id = lookup.open(), audited_id(lookup, job)
        pages = each_page(
            lambda window: store.pages.audit(window, job_id, action), min(max(limit or PAGE, 1), PAGE)
        )
        return first((record for ids in pages for record in store.audit.get_many(ids)), limit)


def audited_id(lookup: Lookup, job: str | None) -> str | None:
    """Of removed jobs of one name, the latest one's."""
    if job is None:
        return None
    try:
        return lookup.job_id(job)
    except NotFoundError:
        store, typed = lookup.open(), reference(job).casefold()
        if store.audit.get_many(store.pages.audit(PageRequest(1), typed or "-").ids):
            return typed
        for ids in each_page(lambda window: store.pages.audit(window, None, "remove")):
            for record in store.audit.get_many(ids):
                name = record.job_name or ""
                if typed in (name.casefold(), within_tenant(record.tenant, name).casefold()):
                    return record.job_id
        raise
