"""Whether work moves. A role that is alive proves nothing: it must also take what waits for it."""

from matins.backend import Backend
from matins.model.queues import DELIVERIES, run_queue
from matins.model.status import Role
from matins.model.time import millis

_LEASES = 4  # how long a role may leave work waiting: a reconnection takes less


def judged_roles(backend: Backend) -> list[Role]:
    """The live roles, each marked as stuck or not."""
    limit = _LEASES * millis(backend.settings.worker.lease)
    survey = backend.store.messages.survey()
    waiting = {each.queue for each in survey.backlogs if survey.now - each.oldest > limit}

    def stuck(role: Role) -> bool:
        if role.idle_for <= limit or role.kind == "beat":  # a beat's rounds never stop, work or no work
            return role.idle_for > limit
        queues = {DELIVERIES} if role.kind == "deliver" else set(map(run_queue, role.pools))
        # A message that the broker has lost is a beat's to mend, and no fault of this role's.
        return any(backend.publisher.depth(queue) for queue in queues & waiting)

    return [role.model_copy(update={"stuck": stuck(role)}) for role in backend.store.fleet.roles()]
