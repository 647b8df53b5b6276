"""A mishap: trouble with the store itself, which no run would report."""

from typing import NamedTuple

from matins.core.model.time import DAY, HOUR, humanize

MAKE_ROOM = (
    "Raise its maxmemory, or make room: remove jobs, lower store.keep_runs in the roles' settings, "
    "`matins discard --dead`, or `matins inbox --ack-all`."
)


class Mishap(NamedTuple):
    name: str  # its kind; for a backlog, also a space and the job's id
    detail: str = ""

    @property
    def kind(self) -> str:
        return self.name.partition(" ")[0]

    @property
    def job_id(self) -> str:
        return self.name.partition(" ")[2]

    @property
    def shown_for(self) -> int:
        """How long it counts as a problem. Whether the store is full is asked afresh."""
        return {"full": 0, "clock": HOUR, "unclaimed": HOUR}.get(self.kind, DAY)

    def __str__(self) -> str:
        match self.kind:
            case "full":
                return f"The store is full, so no job can be added and no run starts. {MAKE_ROOM}"
            case "emptied":
                return (
                    "The store was emptied while Matins was running: its jobs, history and waiting results are gone. "
                    "Bring them back with `matins restore`, and check that Redis keeps its writes with `matins doctor`."
                )
            case "damaged":
                return (
                    f"The store's key {self.detail} had the wrong type, so another program must have written it. "
                    "Matins goes on without what it held, and keeps each such key for a week under NAMESPACE:damaged:. "
                    "Stop that program, and if anything is missing, use `matins restore`."
                )
            case "unclaimed":
                return (
                    f"Dead and inbox entries have reached {int(self.detail):,} across all jobs. "
                    "Use `matins redeliver --dead`, `matins discard --dead` or `matins inbox --ack-all`."
                )
            case "clock":
                return (
                    f"The store's clock went back by {humanize(int(self.detail))}. A beat plans the jobs again by the "
                    "new time, and does not repeat an occurrence that has run already. Check that machine's clock."
                )
        return f"The store had trouble that only a later Matins can explain: {self.name} {self.detail}"
