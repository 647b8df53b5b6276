"""Who is calling, and so what they may do. Every route that makes or changes a job goes through here."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Depends, Request

from matins.client import Matins
from matins.client.access import Access
from matins.client.pages import Pages
from matins.client.trust import Untrusted
from matins.errors import ForbiddenError, InputError
from matins.model.job import Job, JobSpec
from matins.model.token import Token
from matins.web.bridge import origin_in


class Caller:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.client: Matins = request.app.state.client
        self.access: Access = request.app.state.access
        self.token: Token = request.state.token
        self.pages = Pages(self.client)

    def require_admin(self) -> None:
        if self.token.scope != "admin":
            raise ForbiddenError("That needs a token of the scope admin.")

    def key(self, given: str | None) -> str | None:
        """An idempotency key. Two callers may choose the same one."""
        return f"{self.token.id} {given}" if given else None

    def add(self, options: Mapping[str, Any], key: str | None = None) -> Job:
        origin = origin_in(self.request.headers, self.client._backend)
        if origin and options.get("origin"):
            raise InputError("The delivery headers name the origin already. Leave this out.", field="origin")
        given = {"origin": origin} if origin else {}
        options = {
            name: value
            for name, value in options.items()
            if value is not None or name not in JobSpec.model_fields
        }
        if self.token.scope == "admin":
            job = self.client._add(options | given, self.key(key))
        else:
            job = Untrusted(self.client).add(options, given, self.key(key))
        if origin and not origin.chat_id:
            job.notices.append(
                f"The headers name no chat, so `origin` means the home channel of {origin.platform}."
            )
        return job

    def edit(self, job: str, changes: Mapping[str, Any], revision: str | None = None) -> Job:
        if self.token.scope == "admin":
            return self.client._edit(job, changes, revision)
        return Untrusted(self.client).edit(job, changes, revision)


async def _caller(request: Request) -> Caller:  # async, so that it costs no trip to a thread
    return Caller(request)


Who = Annotated[Caller, Depends(_caller)]
