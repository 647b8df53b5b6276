"""Says which of a run's steps a call is: the first unused one of its name."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable
from itertools import islice, takewhile
from typing import NamedTuple

from matins.core.errors import InputError
from matins.core.model.ids import derive
from matins.core.model.step import MAX_NAME, MAX_STEPS
from matins.store.journals import StoredStep

_READ_AHEAD = 500  # steps


class Call(NamedTuple):
    kind: str  # steps of different kinds never stand for each other
    name: str
    parent: str = ""  # the key of the step that it is made inside
    arguments: str = ""
    caller: str = ""  # its thread
    unordered: bool = False
    once: bool = False
    is_heading: bool = False


class KnownSteps:
    def __init__(self, recorded: list[StoredStep]) -> None:
        self._steps = {step.id: step for step in recorded}
        self._groups: dict[str, list[StoredStep]] = defaultdict(list)
        self._unused: dict[str, dict[str, _Unused]] = defaultdict(dict)  # by the parent's id, then by group
        self._outermost = [step for step in recorded if not step.parent]
        self._places = {step.id: place for place, step in enumerate(self._outermost)}
        self._last_order = recorded[-1].order if recorded else 0
        self._last_caller = ""
        self._loans: dict[str, list[StoredStep]] = {}  # by the step that they followed
        for step in recorded:
            self._groups[step.group].append(step)

    def by_key(self, key: str) -> StoredStep:
        """Or by id."""
        return self._steps[id_in(key)]

    def inside(self, parent: str) -> list[StoredStep]:
        return [step for step in self._steps.values() if step.parent == parent]

    def first(self, call: Call) -> StoredStep | None:
        return next(iter(self._groups[derive("", call.kind, call.name)]), None)

    def take(self, call: Call, during: str = "") -> StoredStep:
        """A recorded step, or a new one, which has had no attempt."""
        if not 0 < len(call.name.strip()) <= MAX_NAME:
            raise InputError(f"A step needs a name, of at most {MAX_NAME} characters.")
        parent, group = self._place(call)
        follows = call.caller == self._last_caller
        self._last_caller = self._last_caller if parent else call.caller
        while step := self._unused_of(parent, group).take(call.arguments, any_will_do=call.kind == "sleep"):
            # A step's threads do not know their parent. What they did for one that is over is not asked for again.
            outer = self._steps.get(step.during) if during and step.during != during else None
            if not (outer and outer.state == "ok"):
                return step
        if len(self._steps) >= MAX_STEPS:
            raise InputError(
                f"With step {call.name!r}, the run has over {MAX_STEPS:,} steps. Do more in each."
            )
        earlier = self._groups[group]
        number = int(earlier[-1].id.rpartition(".")[2]) + 1 if earlier else 1
        self._last_order += 1
        step = StoredStep(f"{group}.{number}", self._last_order, "", parent, call.arguments)
        step.follows, step.during, step.unordered = follows, during, call.unordered or bool(during)
        self._steps[step.id] = step
        earlier.append(step)
        return step

    def is_in_doubt(self, call: Call) -> bool:
        """Whether the only recorded steps that are left for it may be other callers'."""
        return self._unused_of(*self._place(call)).is_in_doubt(call.arguments)

    def start_over(self, outer: StoredStep) -> None:
        """Its code runs from the top, and will come to the steps inside it again."""
        self._unused.pop(outer.id, None)

    def lend(self, last: StoredStep) -> list[StoredStep]:
        """The finished steps that its caller took next, for it to replay by itself. They count as taken."""
        following = islice(self._outermost, self._places.get(last.id, len(self._outermost)) + 1, None)
        self._loans[last.id] = loan = list(islice(takewhile(self._may_lend, following), _READ_AHEAD))
        for step in loan:
            self._unused_of("", step.group).discard(step)
        return loan

    def settle_loan(self, last: StoredStep, used: int) -> None:
        loan = self._loans[last.id]
        while len(loan) > used:
            self._unused_of("", loan[-1].group).put_back(loan.pop())

    def _place(self, call: Call) -> tuple[str, str]:
        parent = id_in(call.parent) if id_in(call.parent) in self._steps else ""
        return parent, derive(parent, call.kind, call.name)

    def _may_lend(self, step: StoredStep) -> bool:
        plain = (
            step.state == "ok" and step.follows and not (step.unordered or step.wake_at or step.is_heading)
        )
        return plain and step in self._unused_of("", step.group)

    def _unused_of(self, parent: str, group: str) -> "_Unused":
        if group not in (unused := self._unused[parent]):
            unused[group] = _Unused(self._groups[group])
        return unused[group]


def id_in(key: str) -> str:
    return key.rpartition("-")[2]


class _Unused:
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

    def __contains__(self, step: StoredStep) -> bool:
        return step.id in self._steps

    def discard(self, step: StoredStep) -> None:
        self._steps.pop(step.id, None)

    def put_back(self, step: StoredStep) -> None:
        self._steps[step.id] = step
        self._steps.move_to_end(step.id, last=False)
        self._by_arguments[step.arguments].appendleft(step)

    def is_in_doubt(self, arguments: str) -> bool:
        return (
            self._unordered
            and bool(self._steps)
            and not any(map(self.__contains__, self._by_arguments[arguments]))
        )

    def take(self, arguments: str, *, any_will_do: bool) -> StoredStep | None:
        alike = self._by_arguments.get(arguments)
        while alike:
            if step := self._steps.pop(alike.popleft().id, None):
                return step
        return (
            self._steps.popitem(last=False)[1]
            if self._steps and (any_will_do or not self._unordered)
            else None
        )
