"""Mends what was planned by the store's clock before it went back. `lua/shared/clock.lua` notices that."""

from collections.abc import Mapping

from matins.core.model.ids import new_token
from matins.core.schedule.plan import Gap
from matins.core.schedule.replan import Replan
from matins.store.job_records import StoredJob, encode_definition, encode_due
from matins.store.repository import Repository, text


class Clock(Repository):
    def step_back(self) -> str | None:
        """What names the latest step, until all has been planned again."""
        return text(self._read("GET", self._keys.stepped_back) or b"") or None

    def pull_in(self, lease: int) -> bool:
        """One batch of leases and waits. True if there may be more."""
        return bool(self._call("clock/pull_in", lease=lease))

    def lift_holds(self, job_ids: list[str]) -> None:
        self._call("clock/lift_holds", job_ids=job_ids)

    def replan(self, old: StoredJob, plan: Replan, gaps: Mapping[str, Gap | None]) -> bool:
        """`gaps` is what is left of each, by its run's id. False if the job was changed or fired since it was read."""
        answer = self._call(
            "clock/replan_job",
            id=old.id,
            expected_revision=old.revision,
            expected_due=old.due,
            revision=new_token(),
            definition=encode_definition(plan.job, old),
            due=encode_due(plan.due),
            fired_before=plan.fired_before,
            gaps=[
                {"id": id, "last": gap and gap.last, "count": gap and gap.count} for id, gap in gaps.items()
            ],
        )
        return bool(answer)

    def replanned(self, step: str) -> None:
        self._call("clock/replanned", step=step)
