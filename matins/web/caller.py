"""Who is calling, and so what they may do. A route is for `admin` unless `open_to` says otherwise."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args

from fastapi import Depends, Request

from matins.client.internal import Client
from matins.client.pages import Pages
from matins.client.restricted import RestrictedClient, for_token
from matins.core.errors import ForbiddenError, InputError
from matins.core.model.job import Job, JobSpec
from matins.core.model.question import Question
from matins.core.model.run import Run
from matins.core.model.target import Target
from matins.core.model.token import Scope, Token
from matins.web.origin_headers import origin_in

_F = TypeVar("_F", bound=Callable[..., Any])
_SCOPES: dict[Callable[..., Any], Scope | Literal["owner"]] = {}


def open_to(scope: Scope | Literal["owner"]) -> Callable[[_F], _F]:
    """Let tokens of this scope, and of the wider ones, use the route. `owner` is the installation's `admin`."""

    def mark(route: _F) -> _F:
        _SCOPES[route] = scope
        return route

    return mark


def scope_of(route: Callable[..., Any]) -> Scope | Literal["owner"]:
    return _SCOPES.get(route, "admin")


async def check_scope(request: Request) -> None:
    """For every route. Those that the guard lets through with no token have none."""
    token, needed = getattr(request.state, "token", None), scope_of(request.scope["endpoint"])
    if token and needed == "owner":
        if not token.is_owner:
            raise ForbiddenError("That needs a token of the scope admin, that is no tenant's.")
    elif token and get_args(Scope).index(token.scope) < get_args(Scope).index(needed):
        wider = "admin" if needed == "admin" else "schedule or admin"
        raise ForbiddenError(
            "This token can only read. " * (token.scope == "read")
            + f"That needs a token of the scope {wider}."
        )


class Caller:
    """Whatever makes, changes or starts a job goes through here, and below `admin` through the restricted client.

    A route has no other way to the store. For a tenant's token, no other tenant's record exists in `client`.
    """

    def __init__(self, request: Request) -> None:
        self.request = request
        self.token: Token = request.state.token
        self.client: Client = request.app.state.client.within(self.token.tenant)
        self.pages: Pages = self.client.pages
        self.access = self.client.access
        self._is_admin = self.token.is_trusted

    def add(self, options: Mapping[str, Any], key: str | None = None) -> Job:
        origin = origin_in(self.request.headers, self.client.adapters, allow_urls=self._is_admin)
        if origin and options.get("origin"):
            raise InputError("The delivery headers name the origin already. Leave this out.", field="origin")
        options = {
            name: value
            for name, value in options.items()
            if value is not None or name not in JobSpec.model_fields
        }
        if self._is_admin:
            job = self.client.writer.add(options | ({"origin": origin} if origin else {}), self._own(key))
        else:
            job = self._restricted(origin).add(options, self._own(key))
        if origin and not origin.chat_id:
            job.notices.append(
                f"The headers name no chat, so `origin` means the home channel of {origin.platform}."
            )
        return job

    def edit(
        self, job: str, changes: Mapping[str, Any], revision: str | None = None, key: str | None = None
    ) -> Job:
        writer = self.client.writer if self._is_admin else self._restricted()
        return writer.change(job, changes, revision, self._own(key))

    def pause(self, job: str, until: str | None = None) -> Job:
        return self.client.pause(job, until=until)

    def resume(self, job: str) -> Job:
        return self.edit(job, {"paused": False})

    def remove(self, job: str) -> None:
        (self.client if self._is_admin else self._restricted()).remove(job)

    def run(self, job: str, key: str | None = None, *, trial: bool = False, **given: Any) -> Run:
        """`given` may have an input and arguments, which could steer code."""
        if self._is_admin:
            return self.client.run(job, key=self._own(key), trial=trial, **given)
        if given.get("input"):
            raise ForbiddenError("That needs a token of the scope admin.", field="input")
        return self._restricted().run(job, self._own(key), trial=trial, args=given.get("args"))

    def enqueue(self, function: str, options: Mapping[str, Any], key: str | None, **call: Any) -> Run:
        if self._is_admin:
            return self.client.enqueue(function, key=key, **call, **options)
        if not self.token.tenant:  # or it could find the owner's run by its key
            key = self._own(key)
        return self._restricted().enqueue(function, options, key=key, **call)

    def answer(
        self, question: Question, text: str, reason: str | None = None, key: str | None = None
    ) -> Question:
        return self.client.answers.give(question, text, f"token {self.token.name}", reason, self._own(key))

    def _restricted(self, origin: Target | None = None) -> RestrictedClient:
        return for_token(self.client, origin, self.token)

    def _own(self, key: str | None) -> str | None:
        """An idempotency key. Two callers may choose the same one."""
        return f"{self.token.id} {key}" if key else None


async def _caller(request: Request) -> Caller:  # async, so that it costs no trip to a thread
    return Caller(request)


CurrentCaller = Annotated[Caller, Depends(_caller)]
