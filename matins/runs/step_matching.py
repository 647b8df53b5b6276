"""Says which of a run's steps a call is: the first unused one of its name."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable

from matins.store.journals import StoredStep


class Unused:
    """The recorded steps of one group that this pass of the code has not come to.

    Calls that are made side by side may come in any order, so one with the same arguments is preferred. Where the
    order is known to be unsure, no other will do: a step that runs again is better than one with another's value.
    """

    def __init__(self, steps: Iterable[StoredStep]) -> None:
        self._steps = OrderedDict((step.id, step) for step in steps)
        self._unordered = any(step.unordered for step in self._steps.values())
        self._by_arguments: dict[str, deque[StoredStep]] = defaultdict(deque)
        for step in self._steps.values():
            self._by_arguments[step.arguments].append(step)

    def take(self, arguments: str) -> StoredStep | None:
        alike = self._by_arguments.get(arguments)
        while alike:
            if step := self._steps.pop(alike.popleft().id, None):
                return step
        return self._steps.popitem(last=False)[1] if self._steps and not self._unordered else None
