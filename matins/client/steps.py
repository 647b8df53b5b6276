"""A run's steps, and going on with a run that has failed."""

from collections import Counter

from matins.client.arguments import reference
from matins.client.lookup import Lookup
from matins.client.runs import RunMethods, runnable
from matins.core.errors import ConflictError, InputError, NotFoundError
from matins.core.model import ids
from matins.core.model.base import did_you_mean, quoted
from matins.core.model.run import FAILED, Run
from matins.core.model.step import Step
from matins.core.model.time import moment
from matins.store.journals import StoredStep


class StepMethods(RunMethods):
    def steps(self, run_id: str) -> list[Step]:
        """In the order in which they began."""
        run = self.get_run(run_id)
        return _shown(run, self._store.journals.steps(run.id))

    def retry(self, run_id: str, *, from_step: str | None = None, wait: bool = False) -> Run:
        """A new run that keeps a failed one's finished steps, or only those before `from_step`."""
        run = request_retry(self._lookup, run_id, from_step)
        return self.wait(run.id) if wait else run


def request_retry(lookup: Lookup, run_id: str, from_step: str | None, key: str | None = None) -> Run:
    """A repeat of a request with a `key` gives the run that the first one made."""
    old, journals = lookup.run(run_id), lookup.open().journals
    if not old.finished:
        raise ConflictError(f"Run {old.id} has not ended. Wait for it, or end it: matins cancel {old.id}")
    if old.state not in (*FAILED, "cancelled") and not (old.state == "ok" and from_step):
        raise ConflictError(
            f"Run {old.id} did not fail: it is {old.state}. For a new run: matins run {old.job_id}"
        )
    job, steps = runnable(lookup.stored(old.job_id)), journals.steps(old.id)
    kept = steps if from_step is None else _before(reference(from_step), old, steps)
    keep = _worth_keeping(kept)
    id = ids.requested_run_id(old.job_id, f"retry {old.id} {key or ids.new_token()}")
    journals.retry(old.id, id, job.name, [step.id for step in steps if step.id not in keep])
    return lookup.run(id)


def _worth_keeping(steps: list[StoredStep]) -> set[str]:
    sleeps = sum(bool(step.wake_at) and step.state == "ok" for step in steps)
    kept: dict[str, list[str]] = {}
    for step in reversed(steps):
        # A retry does not repeat such a one either.
        cut_off = step.unknown or (step.once and step.state == "running")
        # One that failed holds its place, and so its key, if later ones of its name stay or may come first.
        if step.is_settled(sleeps) or cut_off or step.unordered or step.group in kept:
            kept.setdefault(step.group, []).append(step.id)
    return {id for group in kept.values() for id in group}


def _before(label: str, run: Run, steps: list[StoredStep]) -> list[StoredStep]:
    """Without those that it is inside."""
    labels = [step.label for step in _shown(run, steps)]
    label = label if label in labels else label.removesuffix("#1")
    if not labels:
        raise InputError(f"Run {run.id} has no steps. Retry it without --from.", field="from")
    if label not in labels:
        hint = did_you_mean(label, labels[:1000])
        raise NotFoundError(
            f"Run {run.id} has no step {quoted(label)}.{hint} `matins steps {run.id}` shows them."
        )
    first = steps[labels.index(label)]
    kept = {step.id: step for step in steps if step.order < first.order}
    outer = kept.get(first.parent)
    while outer:
        if not outer.is_heading:
            del kept[outer.id]
        outer = kept.get(outer.parent)
    return list(kept.values())


def _shown(run: Run, steps: list[StoredStep]) -> list[Step]:
    shown: dict[str, Step] = {}
    uses: Counter[str] = Counter()
    for step in steps:
        name = f"{shown[step.parent].label}/{step.name}" if step.parent in shown else step.name
        uses[name] += 1
        cut_off = step.state == "running" and run.finished
        why = "The run was cancelled." if run.state == "cancelled" else "It was cut off."
        shown[step.id] = Step(
            name=name,
            number=uses[name],
            key=run.step_key(step.id),
            state="error" if cut_off else step.state,
            attempts=step.attempts,
            started_at=moment(step.started_at),
            finished_at=moment(step.finished_at) if step.finished_at else None,
            error=why if cut_off else step.error or None,
            value=step.shown or None,
        )
    return list(shown.values())
