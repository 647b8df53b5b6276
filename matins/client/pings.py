"""Pings, by which work that runs elsewhere says how it went."""

from uuid import uuid4

from matins.client.base import ClientBase
from matins.core.errors import InputError, NotFoundError
from matins.delivery.links import web_address


class PingMethods(ClientBase):
    def ping_url(self, job: str, *, renew: bool = False) -> str:
        """The secret URL of a job that expects pings. With `renew`, a new one, and the old one stops working."""
        stored, web = self._lookup.stored(job), self._settings.current.web
        if not stored.definition.expect_ping:
            raise InputError(
                f"Job {stored.id} expects no ping. Add one that does: matins add SCHEDULE --expect-ping"
            )
        # A UUID, since some of Healthchecks' clients take nothing else.
        if not (secret := self._store.pings.set_secret(stored.id, str(uuid4()), replace=renew)):
            raise NotFoundError(f"Job {stored.id} has just been removed.")
        return f"{web_address(web, self._store.fleet)}/ping/{secret}"
