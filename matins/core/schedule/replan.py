"""When a job is next due after the store's clock has gone back. No occurrence that has run is repeated."""

from dataclasses import dataclass

from matins.core.model.job import Definition
from matins.core.model.rule import BoundedRule, IntervalRule, Rule
from matins.core.schedule.plan import Due, next_due

_FOR_EVER = 2**53


@dataclass(frozen=True, slots=True)
class Replan:
    job: Definition
    due: Due
    fired_before: int | None = None  # where the occurrences that have run end; None if the job has new ones


def replan(job_id: str, job: Definition, due: int | None, fired_since: int, now: int) -> Replan | None:
    """Every occurrence from `fired_since` up to `due` has had its run. None if the job stays as it is."""
    first = next_due(job_id, job, now)
    if due is not None and not job.start and (rule := _restarted(job.rule, due, now)):
        job = job.model_copy(update={"rule": rule})
        restarted = next_due(job_id, job, now)
        return Replan(job, restarted) if restarted and restarted.occurrence < due else None
    if first and first.occurrence < min(fired_since, due or _FOR_EVER):
        return Replan(job, first, due or _FOR_EVER)
    return None


def _restarted(rule: Rule, due: int, now: int) -> Rule | None:
    """An interval is elapsed time, so one that would lose a whole period is counted afresh from now."""
    if isinstance(rule, BoundedRule):
        inner = _restarted(rule.rule, due, now)
        return rule.model_copy(update={"rule": inner}) if inner else None
    if not isinstance(rule, IntervalRule) or due - now <= 2 * rule.every:
        return None
    on_old_instants = (now - rule.since) % rule.every == 0
    return IntervalRule(every=rule.every, since=now + on_old_instants)
