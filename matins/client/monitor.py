"""How the installation is doing."""

from collections.abc import Generator

from matins.client.lookup import Lookup, unreadable_job
from matins.core.model.job import DEFAULT_POOL, Job
from matins.core.model.queues import DELIVERIES, pool_of, worker_command
from matins.core.model.secrets import mask_text
from matins.core.model.status import Counts, Event, Role, Status
from matins.core.model.time import MINUTE, humanize, instant, moment
from matins.core.settings.live import LiveSettings
from matins.delivery import notices
from matins.runs.health import blockages, judged_roles
from matins.store import Store
from matins.store.queues import QueueSurvey

_NAMED = 5  # jobs, in one problem
_FOR_A_TENANT = "The installation is not well, so runs or their results may wait. Tell whoever runs it."


class Monitor:
    def __init__(self, store: Store, settings: LiveSettings, lookup: Lookup) -> None:
        self._store, self._settings, self._lookup = store, settings, lookup

    def status(self) -> Status:
        now, store = self._lookup.now(), self._store
        setbacks = store.setbacks.of_last_day()
        survey, counts, next_due = store.queues.survey(), store.fleet.counts(), store.fleet.next_due()
        roles = judged_roles(store, self._settings.current, survey)
        queued = {pool_of(each.queue): each.count for each in survey.backlogs if each.queue != DELIVERIES}
        blocks = self.blockages()
        problems = self._in_the_way(blocks, roles, list(queued)) + self._troubles(
            now, None if blocks else next_due
        )
        if missed := [each.job_name or each.job_id for each in setbacks if not each.over]:
            problems.append(
                f"Jobs missed their time, and have not run since: {_some(missed, len(missed))}. "
                "See why with `matins runs --state missed`."
            )
        if counts.dead:
            problems.append(
                f"Results were given up on ({counts.dead}). See why with `matins deliveries --state dead`, "
                "then `matins redeliver --dead` or `matins discard --dead`."
            )
        if counts.failing:
            problems.append(f"Jobs are failing ({counts.failing}). See why with `matins incidents`.")
        if counts.inbox:
            problems.append(f"Messages had nowhere to go ({counts.inbox}). Read them with `matins inbox`.")
        problems += [unreadable_job(id, reason) for id, reason in store.fleet.unreadable_jobs().items()]
        return Status(
            store="" if store.tenant else mask_text(store.url),
            embedded=store.embedded is not None,
            namespace=self._settings.current.namespace,
            now=moment(now),
            next_run_at=moment(next_due) if next_due else None,
            roles=[] if store.tenant else roles,
            counts=counts,
            queued=queued,
            blocked=bool(blocks),
            problems=problems,
            setbacks=sorted(setbacks, key=lambda each: each.over)[:20],
        )

    def other_problems(self, status: Status) -> list[str]:
        """Those of its problems that are not about the roles, and that no count or list in it shows."""
        due = status.next_run_at and not status.blocked and instant(status.next_run_at)
        return self._troubles(instant(status.now), due or None)

    def _troubles(self, now: int, next_due: int | None) -> list[str]:
        store = self._store
        mishaps = [] if store.tenant else store.mishaps.latest()
        problems = [str(mishap) for at, mishap in mishaps if abs(now - at) < mishap.shown_for]
        if next_due and now - next_due > MINUTE:
            problems.append(
                f"A job has been due for {humanize(now - next_due)}. Check that a beat is running."
            )
        count, ids = store.lapses.skipping(_NAMED)
        if names := [
            job.record.name or job.id for job in store.jobs.get_many(ids) if job.record.state == "scheduled"
        ]:
            problems.append(
                f"Jobs keep being skipped or replaced, since a run has not ended: {_some(names, count)}. "
                "See `matins runs --state running`."
            )
        return problems + [
            f"Job {job.record.name or job.id}: {notices.backlog(job.record, job.backlog)}"
            for job in store.jobs.with_backlog(20)
            if job.backlog
        ]

    def in_the_way(self, status: Status) -> list[str]:
        """Those of its problems that are about the roles, the broker and the replicas."""
        roles = self._store.fleet.roles() if self._store.tenant else status.roles
        return self._in_the_way(self.blockages() if status.blocked else [], roles, list(status.queued))

    def _in_the_way(self, blocks: list[str], roles: list[Role], waiting_pools: list[str]) -> list[str]:
        # A store that takes no writes cannot know who is alive, and makes a role that is well look stuck.
        problems = blocks or _role_problems(roles, waiting_pools)
        return [_FOR_A_TENANT] if problems and self._store.tenant else problems

    def blockages(self) -> list[str]:
        found = blockages(self._store, self._settings.current)
        return [_FOR_A_TENANT] if found and self._store.tenant else found

    def roles(self) -> list[Role]:
        """A tenant is shown none, since they are everyone's."""
        return [] if self._store.tenant else judged_roles(self._store, self._settings.current)

    def jobs_in_backup(self) -> int:
        return self._store.backups.count_jobs()

    def counts(self) -> Counts:
        return self._store.fleet.counts()

    def totals(self) -> dict[str, int]:
        return self._store.fleet.totals()

    def queues(self) -> QueueSurvey:
        return self._store.queues.survey()

    def overdue(self) -> int:
        """How long the most overdue job has waited for a beat."""
        due = self._store.fleet.next_due()
        return max(self._store.now() - due, 0) if due else 0

    def unreadable_jobs(self) -> dict[str, str]:
        return self._store.fleet.unreadable_jobs()

    def events(self, silence: float) -> Generator[Event | None, None, None]:
        """None comes first, once nothing more can be missed; and then after each `silence`, in seconds."""
        return self._store.events.listen(silence)

    def absent_roles(self, job: Job, *, needs_beat: bool = True) -> list[str]:
        """Warnings about the roles that this job needs and that are not running."""
        roles = self._store.fleet.roles()
        return _absent(roles, [job.pool], delivers=job.deliver != ["local"], fires=needs_beat)


def _some(names: list[str], count: int) -> str:
    return ", ".join(names[:_NAMED]) + f" and {count - _NAMED:,} more" * (count > _NAMED)


def _role_problems(roles: list[Role], waiting_pools: list[str]) -> list[str]:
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
