"""Takes back runs and lanes from processes that have gone silent."""

from matins.beat.watch import Watch
from matins.core.errors import MatinsError, StoreUnavailableError
from matins.core.logs import log
from matins.core.model.run import Result
from matins.runs.finishing import Finisher
from matins.runs.lost import recover_lost_run
from matins.store import Store
from matins.store.leases import Lease

BATCH = 100


class Rescue:
    def __init__(self, store: Store, finisher: Finisher, watch: Watch, lease: int) -> None:
        self._store, self._finisher, self._watch, self._lease = store, finisher, watch, lease

    def run_once(self) -> int | None:
        # What kept us from the store kept the workers from it too. They get one lease to speak up.
        if self._watch.unbroken_for < self._lease:
            return None
        leases = self._store.leases
        runs, lanes = leases.expired("run", BATCH), leases.expired("lane", BATCH)
        for lease in runs:
            self._rescue_run(lease)
        for lease in lanes:
            cause = "The delivery process went silent in mid-send"
            # The fault was ours, so the entry is sent again at once and spends no rung.
            if self._store.entries.settle(lease, "unknown", cause, wait=0, only_if_expired=True).state:
                log.warning("lane taken back", lane=lease.id)
        return 0 if BATCH in (len(runs), len(lanes)) else None

    def _rescue_run(self, lease: Lease) -> None:
        try:
            recover_lost_run(self._store, self._finisher, lease)
        except StoreUnavailableError:
            raise
        except MatinsError as error:
            # An unreadable record must neither stay running nor stop the rescue of others.
            self._store.runs.finish_alone(lease, Result("lost", error=str(error)), only_if_expired=True)
            log.error("run lost", run_id=lease.id, cause=str(error))
