"""The trust rule. A model, or a token below `admin`, says when a job runs, what it is asked and which configured
destination hears of it. It never says what code runs, with which model or key, or to what URL. The one exception
is a token for which the owner has listed functions: it may schedule those, and nothing else.

One client enforces that, with a profile for each kind of caller. An option is closed to them until ALLOWED names it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from matins.client.arguments import reference
from matins.client.internal import Client
from matins.core.errors import ForbiddenError, InputError, NotFoundError
from matins.core.model.base import quoted
from matins.core.model.entry import Letter, inbox_of
from matins.core.model.job import LIMITS, PINS, Definition, Job, JobSpec, owner_for_agent
from matins.core.model.run import Output, Run
from matins.core.model.target import Target
from matins.core.model.time import humanize, millis
from matins.core.model.token import Token, matches
from matins.core.model.values import START, TOOLS, granted, is_powerful
from matins.core.schedule.parse import fires_within
from matins.core.schedule.timing import BOUNDS, Preview
from matins.core.settings.choice import outside_command
from matins.store.job_records import StoredJob

_RESTRICTED = "a restricted caller"
ALLOWED = {"schedule", "timezone", "tz", *BOUNDS, "repeat", "paused", "prompt", "name", "deliver", "tags"}


def allowed_options(token: Token | None) -> set[str]:
    """A priority counts only within a tenant, so a tenant's own token may give one."""
    allowed = ALLOWED | ({"tenant", "priority"} if token and token.tenant else set())
    return allowed - {"prompt"} | {"call", "args"} if token and token.allow_call else allowed


@dataclass(frozen=True, slots=True)
class Profile:
    given: Mapping[str, Any] = field(default_factory=dict)  # options of its jobs that the surface vouches for
    owner: str | None = None  # with one, it sees only the jobs that it made, and [callers] limits them
    token: Token | None = None  # its holder chooses its own origin, so its jobs are counted by this too


def for_token(client: Client, origin: Target | None, token: Token) -> "RestrictedClient":
    return RestrictedClient(
        client.within(token.tenant), Profile({"origin": origin} if origin else {}, token=token)
    )


def for_mcp(client: Client, origin: Target, token: Token | None = None) -> "RestrictedClient":
    tenant = token.tenant if token else None
    # All threads of a chat are one caller.
    source = f"mcp:{inbox_of(origin).chat_id}" + f" of {tenant}" * bool(tenant)
    return RestrictedClient(
        client.within(tenant), Profile({"origin": origin, "source": source}, source, token)
    )


def for_agent(client: Client, job_id: str, job: Definition, origin: Target | None) -> "RestrictedClient":
    """Its jobs can do no more than it can, and spend the same budget."""
    given = {
        name: getattr(job, name)
        for name in (*PINS, *LIMITS, "timezone", "pool", "concurrency_group", "priority", "tenant")
    }
    given["allowed_hosts"] = job.allowed_hosts
    # Its agent chooses where results go, and must not thereby choose who approves.
    given |= {
        "ask_target": job.ask_target or (job.deliver if job.approve else None),
        "ask_timeout": job.ask_timeout,
    }
    toolsets = _harmless(granted(job.toolsets, client.settings.agent.toolsets))
    own = {START, *(name for each in toolsets for name in (each, *TOOLS.get(each, ())))}
    given["approve"] = [name for name in job.approve if name in own]
    given |= {"toolsets": toolsets, "made_by": job_id, "origin": origin}
    return RestrictedClient(client.within(job.tenant), Profile(given, owner_for_agent(job_id)))


class RestrictedClient:
    def __init__(self, client: Client, profile: Profile) -> None:
        self._client, self._profile, self.token = client, profile, profile.token

    def add(self, options: Mapping[str, Any], key: str | None = None) -> Job:
        self._client.now()
        self._check_options(options, self._profile.given.get("origin"))
        settings, owner = self._client.settings, self._profile.owner
        if self.token and self.token.allow_call:
            action = _surroundings(self.token, options.get("call"))
        elif options.get("prompt"):
            # Named outright, so that a later change of the defaults gives it no shell, and no outside agent.
            action = {"toolsets": _harmless(granted(None, settings.agent.toolsets)), "prompt_by": _RESTRICTED}
        else:
            raise InputError("prompt: it is missing. Say what the agent should do.", field="prompt")
        return self._client.writer.add(
            {**action, **self._profile.given, **options},
            key,
            check=self._check_job,
            most_owned=settings.callers.max_jobs if owner else None,
            token=self.token.id if self.token and owner else None,
        )

    def enqueue(self, function: str, options: Mapping[str, Any], **call: Any) -> Run:
        """`call` has the arguments of `Matins.enqueue` that are not a job's options."""
        self._check_options(options, None)
        if not (self.token and self.token.allow_call):
            raise ForbiddenError(
                "That needs a token of the scope admin, or one that was made with --allow-call."
            )
        return self._client.enqueue(function, **call, **_surroundings(self.token, function), **options)

    def change(
        self, job: str, changes: Mapping[str, Any], revision: str | None = None, key: str | None = None
    ) -> Job:
        old = self._stored(job)
        self._check_options(changes, old.definition.origin)
        if changes.get("call", old.definition.call) != old.definition.call:
            raise ForbiddenError("call: only a job's owner may change it. Add a new job.", field="call")
        if "args" in changes:
            self._check_may_steer(old.definition)
        if "prompt" in changes and bool(changes["prompt"]) != bool(old.definition.prompt):  # another action
            raise _owners_prompt()
        if changes.get("prompt", old.definition.prompt) != old.definition.prompt:
            # So that its prompt cannot have the workdir's files sent.
            changes = {**changes, "prompt_by": _RESTRICTED}
        return self._client.writer.change(old.id, changes, revision, key, check=self._check_job)

    def fixed_options(self, job: str) -> set[str]:
        """Those that this caller may give a new job, and that `change` refuses for this one."""
        old, patterns = self._stored(job), self.token.allow_call if self.token else []
        is_fixed = {
            "call": True,
            "args": not any(matches(each, old.definition.call or "") for each in patterns),
            "prompt": not old.definition.prompt or self._prompt_has_power(old),
            "deliver": old.definition.approve and not old.definition.ask_target,
        }
        return {name for name, fixed in is_fixed.items() if fixed}

    def remove(self, job: str) -> str:
        """Returns its id."""
        self._check_may_write()
        self._client.remove(id := self._id(job))
        return id

    def run(
        self, job: str, key: str | None = None, *, trial: bool = False, args: Mapping[str, Any] | None = None
    ) -> Run:
        self._check_may_write()
        if args:
            self._check_may_steer(self._stored(job).definition)
        return self._client.run(self._id(job), key=key, trial=trial, args=args)

    def jobs(self) -> list[Job]:
        """Its own, oldest first."""
        jobs, lookup = self._client.lookup.open().jobs, self._client.lookup
        found = jobs.get_many(jobs.owned_by(self._profile.owner or ""))
        return sorted(map(lookup.record, found), key=lambda job: job.created_at)

    def runs(self, job: str, limit: int) -> list[Run]:
        return self._client.runs(self._id(job), limit=limit)

    def result(self, run_id: str, wait: float) -> tuple[Run, Output]:
        try:
            self._id((run := self._client.get_run(run_id)).job_id)
        except NotFoundError:
            raise NotFoundError(f"Your jobs have no run {quoted(run_id)}. list_runs shows theirs.") from None
        return self._client.wait(run.id, timeout=wait), self._client.output(run.id)

    def inbox(self, limit: int) -> list[Letter]:
        return self._client.inbox(inbox_of(self._profile.given["origin"]).chat_id, limit=limit)

    def acknowledge(self, entry_id: str) -> None:
        self._check_may_write()
        if entry_id not in [each.id for each in self.inbox(1000)]:
            raise NotFoundError("Your inbox has no such entry. read_inbox shows what it has.")
        self._client.acknowledge(entry_id)

    def destinations(self) -> list[str]:
        return self._client.router.known_names()

    def preview(self, options: Mapping[str, Any], count: int) -> Preview:
        return self._client.preview(options, count)

    def _stored(self, job: str) -> StoredJob:
        return self._client.lookup.stored(self._id(job))

    def _id(self, job: str) -> str:
        if self._profile.owner is None:
            return self._client.lookup.job_id(job)
        typed = reference(job)
        own = self.jobs()
        ids = [each.id for each in own if each.id == typed.lower()]
        ids = ids or [each.id for each in own if each.name and each.name.casefold() == typed.casefold()]
        if not ids:
            raise NotFoundError(f"You have no job {quoted(typed)}. list_jobs shows yours.")
        if len(ids) > 1:
            raise InputError(
                f"Several of your jobs are named {quoted(typed)}. Use one of these ids: {', '.join(ids)}."
            )
        return ids[0]

    def _check_may_write(self) -> None:
        if self.token and self.token.scope == "read":
            raise ForbiddenError("This token can only read. Use one of the scope schedule.")

    def _check_may_steer(self, job: Definition) -> None:
        if not (self.token and any(matches(each, job.call or "") for each in self.token.allow_call)):
            raise ForbiddenError("That needs a token of the scope admin.", field="args")

    def _check_options(self, options: Mapping[str, Any], origin: Target | None) -> None:
        self._check_may_write()
        if forbidden := sorted(
            set(options)
            & {*JobSpec.model_fields, "unpin", "set_env", "unset_env"} - allowed_options(self.token)
        ):
            hint = " That needs a token of the scope admin." * bool(self.token)
            raise ForbiddenError(
                f"Only a job's owner may set {', '.join(forbidden)}.{hint}", field=forbidden[0]
            )
        deliver = options.get("deliver") or []
        listed = [deliver] if isinstance(deliver, str) else deliver
        if not (isinstance(listed, list) and all(isinstance(each, str) for each in listed)):
            raise InputError("deliver: it should be a list of targets.", field="deliver")
        for typed in self._client.router.split(listed):
            if typed.casefold() not in ("local", "origin", "home", "all"):
                self._client.router.configured(typed, origin)

    def _check_job(self, new: Definition, old: StoredJob | None, now: int) -> None:
        """It judges the very revision that is replaced, so the owner cannot grant a shell in between."""
        settings = self._client.settings
        if old and new.prompt != old.definition.prompt and self._prompt_has_power(old):
            raise _owners_prompt()
        if old and new.approve and not new.ask_target and new.deliver != old.definition.deliver:
            raise ForbiddenError(
                "deliver: that job's approvals are asked there, so only its owner may change it.",
                field="deliver",
            )
        # Nobody is there to notice an agent that schedules itself into a loop.
        if self._profile.owner and (old is None or new.rule != old.definition.rule):
            least = millis(settings.callers.min_interval)
            if fires_within(least, new.rule, new.timezone, now):
                raise InputError(
                    f"Only a job's owner may run it more often than every {humanize(least)}.",
                    field="schedule",
                )

    def _prompt_has_power(self, stored: StoredJob) -> bool:
        job, agent = stored.definition, self._client.settings.agent
        return bool(
            set(stored.needs) - job.features  # what a later release lets it do, we cannot judge
            or self._client.lookup.open().jobs.followers(stored.id)
            or job.check
            or outside_command(job, agent)
            or any(map(is_powerful, granted(job.toolsets, agent.toolsets)))
        )


def _surroundings(token: Token, call: object) -> dict[str, Any]:
    """The options under which this token's call runs."""
    if not call:
        raise InputError(
            f"call: it is missing. This token may call: {', '.join(token.allow_call)}.", field="call"
        )
    if not (
        isinstance(call, str) and len(call) <= 200 and any(matches(each, call) for each in token.allow_call)
    ):
        raise ForbiddenError(
            f"call: this token may only call {', '.join(token.allow_call)}."
            + " A * stands for no name that begins with _." * bool(re.search(r"[.:]_", str(call))),
            field="call",
        )
    options: dict[str, Any] = token.model_dump(include={"workdir", "interpreter"}, exclude_none=True)
    by_pattern = call not in token.allow_call
    return options | ({"env": {"MATINS_CALL_DEFINED_IN": call.partition(":")[0]}} if by_pattern else {})


def _owners_prompt() -> ForbiddenError:
    return ForbiddenError(
        "prompt: that job can run code, touch files or feed another, so only its owner may change its prompt.",
        field="prompt",
    )


def _harmless(toolsets: list[str]) -> list[str]:
    return [name for name in toolsets if not is_powerful(name)] or ["none"]
