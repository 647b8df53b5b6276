"""Whether work moves. A role that is alive proves nothing: it must also take what waits for it."""

from contextlib import suppress

from matins.core.errors import StoreUnavailableError
from matins.core.model.queues import DELIVERIES, run_queue
from matins.core.model.status import Role
from matins.core.model.time import millis
from matins.core.settings import Settings
from matins.store import Store
from matins.store.queues import QueueSurvey

_LEASES = 4  # how long a role may leave work waiting: a reconnection takes less


def blockages(store: Store, settings: Settings) -> list[str]:
    """What keeps every role from working, though each is alive and reaches the store."""
    found, wanted = [], settings.store.replicas
    try:
        store.server.try_writing()
    except StoreUnavailableError as error:
        found.append(str(error))
    if wanted and (replicas := store.server.replicas()) is not None and replicas < wanted:
        found.append(
            f"store.replicas is {wanted} and the store has {replicas}, so no run can start. "
            "Bring the replicas back, or lower it."
        )
    if settings.broker_url:
        try:
            store.broker.try_writing()
        except StoreUnavailableError as error:
            found.append(
                f"{settings.masker().everything(str(error)).rstrip('.')}. No run can start until it is back."
            )
    return found


def judged_roles(store: Store, settings: Settings, survey: QueueSurvey | None = None) -> list[Role]:
    """The live roles, each marked as stuck or not."""
    limit = _LEASES * millis(settings.worker.lease)
    survey = survey or store.queues.survey()
    waiting = {each.queue for each in survey.backlogs if survey.now - each.oldest > limit}

    def stuck(role: Role) -> bool:
        if role.idle_for <= limit or role.kind == "beat":  # a beat's rounds never stop, work or no work
            return role.idle_for > limit
        queues = {DELIVERIES} if role.kind == "deliver" else set(map(run_queue, role.pools))
        # A message that the broker has lost is a beat's to mend, and no fault of this role's.
        with suppress(StoreUnavailableError):
            return any(store.broker.depth(queue) for queue in queues & waiting)
        return False

    return [role.model_copy(update={"stuck": stuck(role)}) for role in store.fleet.roles()]
