"""Who may come in over HTTP: tokens, the dashboard's sessions, and jobs' trigger secrets."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from hmac import compare_digest
from pathlib import Path

from matins.client.arguments import checked, reference
from matins.client.lookup import Lookup
from matins.client.runs import request_run, runnable
from matins.core.actor import acting_as
from matins.core.errors import ConflictError, InputError, NotFoundError
from matins.core.model.base import quoted
from matins.core.model.ids import new_job_id
from matins.core.model.run import Run
from matins.core.model.time import DAY, MINUTE, moment
from matins.core.model.token import Scope, Token, check_pattern, digest, new_secret
from matins.core.model.values import DEFAULT_TENANT, check_interpreter, check_tenant
from matins.core.settings import Settings
from matins.store.access import Credentials

LINK_LIFETIME = 15 * MINUTE
SESSION_LIFETIME = 30 * DAY
OWNER = Token(id="owner", name="owner", scope="admin", created_at=moment(0))

_LINK = "link"


class Access:
    def __init__(self, credentials: Credentials, settings: Settings, lookup: Lookup) -> None:
        self._store, self._settings, self._lookup = credentials, settings, lookup

    @cached_property
    def owner_secret(self) -> str:
        """The token of the settings; else one that is kept in the home folder, and made at first need."""
        settings = self._settings
        return (
            settings.web.token.get_secret_value()
            if settings.web.token
            else _kept(settings.home / "web-token")
        )

    def create(
        self,
        name: str,
        scope: Scope,
        tenant: str | None = None,
        allow_call: Sequence[str] = (),
        workdir: str | None = None,
        interpreter: str | None = None,
    ) -> tuple[Token, str]:
        """The record, and the secret, which cannot be had again."""
        name = reference(name)
        if not (0 < len(name) <= 100 and name.isprintable()):
            raise InputError("A token's name is one line of up to 100 characters, such as: grafana")
        if any(each.name.casefold() == name.casefold() for each in [OWNER, *self.tokens()]):
            raise InputError(f"A token is already named {quoted(name)}. Revoke it, or choose another name.")
        if tenant is not None and (tenant := checked(check_tenant, tenant, "tenant")) == DEFAULT_TENANT:
            raise InputError("The default tenant is the owner's own. Name another, or leave out --tenant.")
        if allow_call and scope == "read":
            raise InputError("A token that only reads can schedule nothing. Give --scope schedule too.")
        if (workdir or interpreter) and not allow_call:
            raise InputError(
                "--workdir and --interpreter are for the functions of --allow-call. Give that too."
            )
        token = Token(
            id=new_job_id(),
            name=name,
            scope="schedule" if allow_call else scope,  # an admin has other ways to steer code
            created_at=moment(self._lookup.now()),
            tenant=tenant,
            allow_call=[checked(check_pattern, each, "allow_call") for each in allow_call],
            workdir=workdir and os.path.abspath(workdir),  # noqa: PTH100 - a link is followed when a job runs
            interpreter=interpreter
            and checked(check_interpreter, os.path.abspath(interpreter), "interpreter"),  # noqa: PTH100
        )
        self._store.put_token(digest(secret := new_secret("token")), token)
        return token, secret

    def tokens(self) -> list[Token]:
        return sorted(self._lookup.open().access.tokens().values(), key=lambda token: token.created_at)

    def revoke(self, token: str) -> Token:
        """By id or by name. Its sessions end with it."""
        for key, each in self._lookup.open().access.tokens().items():
            if reference(token).casefold() in (each.id, each.name.casefold()):
                self._store.revoke_token(key, each)
                return each
        raise NotFoundError("There is no token with that id or name. `matins token list` shows them.")

    def token_for(self, secret: str) -> Token | None:
        return self._token(digest(secret))

    def new_link_code(self) -> str:
        """A stand-in for the owner's token that soon expires, and so can be printed."""
        self._lookup.open().access.open_session(digest(code := new_secret("link")), _LINK, LINK_LIFETIME)
        return code

    def sign_in(self, secret: str) -> str | None:
        """A new session, for a token or a link's code."""
        key = digest(self.owner_secret if self._store.session(digest(secret)) == _LINK else secret)
        if not self._token(key):
            return None
        self._store.open_session(digest(session := new_secret("session")), key, SESSION_LIFETIME)
        return session

    def signed_in(self, session: str) -> Token | None:
        key = self._store.session(digest(session))
        return self._token(key) if key else None

    def sign_out(self, session: str) -> None:
        self._store.close_session(digest(session))

    def new_trigger(self, job: str) -> tuple[str, str]:
        """The job's id and its new secret. The old one stops working."""
        runnable(stored := self._lookup.stored(job))
        id, secret = stored.id, new_secret("trigger")
        if not self._store.set_trigger(id, digest(secret)):
            raise NotFoundError(f"Job {id} has just been removed.")
        return id, secret

    def revoke_trigger(self, job: str) -> str:
        self._store.set_trigger(id := self._lookup.stored(job).id, None)
        return id

    def may_trigger(self, job_id: str, secret: str) -> bool:
        return compare_digest(self._store.trigger(reference(job_id)) or "", digest(secret))

    def trigger(self, job_id: str, payload: bytes, key: str | None) -> Run:
        stored = self._lookup.stored(job_id)
        if stored.record.state == "paused":
            raise ConflictError(f"Job {stored.id} is paused, so events do not fire it. Resume it first.")
        with acting_as("its trigger secret", "event"):
            return request_run(self._lookup, stored, "event", key and f"event {key}", payload)

    def _token(self, key: str) -> Token | None:
        return OWNER if compare_digest(key, digest(self.owner_secret)) else self._store.token(key)


def _kept(path: Path) -> str:
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Linked into place, so that of two first starts one wins, and neither reads half a file.
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
                print(new_secret("token"), file=draft, flush=True)
                os.link(draft.name, path)
        secret = path.read_text(errors="replace").strip()
    except OSError as error:
        raise InputError(
            f"Cannot use {path}: {error.strerror}. Mend that, or set token under [web]."
        ) from None
    if not secret:
        raise InputError(f"{path} is empty. Remove it, and a new token is made.")
    return secret
