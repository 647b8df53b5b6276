"""Tokens, sessions and trigger secrets. The store holds only their digests."""

from contextlib import suppress

from matins.core.model.audit import changes_between
from matins.core.model.token import Token
from matins.store.repository import Repository, text
from matins.store.rewriting import dumps


class Credentials(Repository):
    def put_token(self, digest: str, token: Token) -> None:
        changes = changes_between(
            {}, token.model_dump(include={"scope", "allow_call"}, exclude_defaults=True)
        )
        about = {"name": token.name, "tenant": token.tenant, "changes": dumps(changes)}
        self._call("fleet/set_token", digest=digest, record=token.model_dump_json(), **about)

    def revoke_token(self, digest: str, token: Token) -> None:
        self._call("fleet/set_token", digest=digest, name=token.name, tenant=token.tenant)

    def token(self, digest: str) -> Token | None:
        return _token(self._read("HGET", self._keys.tokens, digest))

    def tokens(self) -> dict[str, Token]:
        found = self._hash(self._keys.tokens)
        return {digest: token for digest, record in found.items() if (token := _token(record))}

    def open_session(self, digest: str, stands_for: str, lifetime: int) -> None:
        self._call("fleet/set_session", digest=digest, stands_for=stands_for, lifetime=lifetime)

    def session(self, digest: str) -> str | None:
        return text(self._read("GET", self._keys.session + digest) or b"") or None

    def close_session(self, digest: str) -> None:
        with self._redis() as redis:
            redis.delete(self._keys.session + digest)

    def set_trigger(self, job_id: str, digest: str | None) -> bool:
        """False if the job is gone."""
        return bool(self._call("jobs/set_trigger", job_id=job_id, digest=digest))

    def trigger(self, job_id: str) -> str | None:
        return self._hashes(self._keys.job, [job_id])[0].get("trigger")


def _token(record: str | bytes | None) -> Token | None:
    with suppress(ValueError):
        return Token.model_validate_json(record or b"")
    return None
