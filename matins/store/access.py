"""Tokens, sessions and trigger secrets. The store holds only their digests."""

from contextlib import suppress

from matins.core.model.token import Token
from matins.store.repository import Repository, text


class Credentials(Repository):
    def put_token(self, digest: str, token: Token | None) -> None:
        """None revokes it."""
        self._call("fleet/set_token", digest=digest, record=token and token.model_dump_json())

    def token(self, digest: str) -> Token | None:
        with self._redis() as redis:
            return _token(redis.hget(self._keys.tokens, digest))

    def tokens(self) -> dict[str, Token]:
        with self._redis() as redis:
            found = redis.hgetall(self._keys.tokens)
        return {text(digest): token for digest, record in found.items() if (token := _token(record))}

    def open_session(self, digest: str, stands_for: str, lifetime: int) -> None:
        with self._redis() as redis:
            redis.set(self._keys.session + digest, stands_for, px=lifetime)

    def session(self, digest: str) -> str | None:
        with self._redis() as redis:
            return text(redis.get(self._keys.session + digest) or b"") or None

    def close_session(self, digest: str) -> None:
        with self._redis() as redis:
            redis.delete(self._keys.session + digest)

    def set_trigger(self, job_id: str, digest: str | None) -> bool:
        """False if the job is gone."""
        return bool(self._call("jobs/set_trigger", job_id=job_id, digest=digest))

    def trigger(self, job_id: str) -> str | None:
        return self._hashes(self._keys.job, [job_id])[0].get("trigger")


def _token(record: bytes | None) -> Token | None:
    with suppress(ValueError):
        return Token.model_validate_json(record or b"")
    return None
