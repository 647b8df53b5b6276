"""Runs several runners in turn, each on a trial of its own, and reports medians, ranges and ratios."""

import re
import statistics
from collections import defaultdict
from dataclasses import dataclass

from benchmarks.trial import Trial

ROUNDS = 3


@dataclass
class Race:
    """A runner takes a trial, and returns its figures by unit. Each peer is compared with the first of ours."""

    ours: dict
    peers: dict

    @classmethod
    def of_our_own(cls, runners):
        return cls(runners, {})

    def __call__(self, rounds=ROUNDS, only=""):
        runners = {name: runner for name, runner in (self.ours | self.peers).items() if re.search(only, name)}
        figures, remarks = defaultdict(lambda: defaultdict(list)), defaultdict(set)
        for _ in range(rounds):  # they take turns, so that a slow minute of the machine's falls on them all
            for name, runner in runners.items():
                with Trial() as trial:
                    for unit, value in runner(trial).items():
                        figures[name][unit].append(value)
                    remarks[name] |= {trial.remark} - {None}
        first = figures.get(next(iter(self.ours)), {})
        for name in runners:
            against = first if name in self.peers else {}
            said = [_summary(unit, values, against.get(unit)) for unit, values in figures[name].items()]
            yield f"{name}: {'; '.join([*said, *sorted(remarks[name])])}"


def _summary(unit, values, ours):
    median = statistics.median(values)
    summary = f"{_short(median)} {unit} ({_short(min(values))} to {_short(max(values))})"
    if not (ours and median and statistics.median(ours)):
        return summary
    ratio = statistics.median(ours) / median
    return f"{summary}, Matins {ratio if unit == 'a second' else 1 / ratio:.2f} times as good"


def _short(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
