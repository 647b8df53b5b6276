"""How the installation is doing."""

from matins.client.base import ClientBase, unreadable
from matins.client.health import blockages, judged_roles
from matins.model.job import DEFAULT_POOL, Job
from matins.model.queues import DELIVERIES, pool_of, worker_command
from matins.model.secrets import mask_urls
from matins.model.status import Role, Status
from matins.model.time import MINUTE, moment, roughly


class StatusMethods(ClientBase):
    def status(self) -> Status:
        """The live roles, the totals, and whatever stops work from moving."""
        now, store = self._now(), self._backend.store
        survey, counts, next_due = store.messages.survey(), store.fleet.counts(), store.fleet.next_due()
        roles = judged_roles(self._backend, survey)
        queued = {pool_of(each.queue): each.count for each in survey.backlogs if each.queue != DELIVERIES}
        blocks = blockages(self._backend)
        problems = blocks + role_problems(roles, list(queued))
        if next_due and now - next_due > MINUTE:
            problems.append(
                f"A job has been due for {roughly(now - next_due)}. Check that a beat is running."
            )
        if counts.dead:
            problems.append(
                f"Results were given up on ({counts.dead}). See why with `matins deliveries --state dead`, "
                "then `matins redeliver --dead` or `matins discard --dead`."
            )
        if counts.failing:
            problems.append(f"Jobs are failing ({counts.failing}). See why with `matins incidents`.")
        if counts.inbox:
            problems.append(f"Results had nowhere to go ({counts.inbox}). Read them with `matins inbox`.")
        problems += [unreadable(id, reason) for id, reason in store.fleet.unreadable_jobs().items()]
        return Status(
            store=mask_urls(self._backend.url),
            embedded=self._backend.embedded is not None,
            namespace=self._backend.settings.namespace,
            now=moment(now),
            next_run_at=moment(next_due) if next_due else None,
            roles=roles,
            counts=counts,
            queued=queued,
            blocked=bool(blocks),
            problems=problems,
        )

    def _absent_roles(self, job: Job, *, needs_beat: bool = True) -> list[str]:
        """Warnings about the roles that this job needs and that are not running."""
        roles = self._backend.store.fleet.roles()
        return _absent(roles, [job.pool], delivers=job.deliver != ["local"], fires=needs_beat)


def role_problems(roles: list[Role], waiting_pools: list[str]) -> list[str]:
    """The roles that are missing or stuck."""
    pools = waiting_pools if any(role.pools for role in roles) else [DEFAULT_POOL, *waiting_pools]
    return _absent(roles, pools, delivers=True) + [
        f"The {role.kind} {role.pid}@{role.host} is alive, but takes no work. See its log, and restart it."
        for role in roles
        if role.stuck
    ]


def _absent(roles: list[Role], pools: list[str], *, delivers: bool, fires: bool = True) -> list[str]:
    kinds = {role.kind for role in roles}
    if not kinds:
        return ["No beat or worker is running, so nothing will run yet. Start them with `matins up`."]
    problems = []
    if fires and "beat" not in kinds:
        problems.append("No beat is running, so nothing will fire. Start one with `matins beat`.")
    for pool in dict.fromkeys(pools):
        if not any(pool in role.pools for role in roles):
            problems.append(
                f"No worker serves the pool {pool!r}, so its runs wait. Start `{worker_command(pool)}`."
            )
    if delivers and "deliver" not in kinds:
        problems.append("No delivery process is running, so results wait. Start one with `matins deliver`.")
    return problems
