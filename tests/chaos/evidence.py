"""Gathers the records, the jobs' own notes and what the receiver saw, and hands them to the checker."""

import json
import time
from collections import Counter
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import psutil

from matins import MatinsError
from matins.core.model.time import instant
from tests.chaos import checker, load
from tests.support.waiting import lines


def verdict(fleet, schedule):
    """The count of each kind of violation, and some totals."""
    client, heard = fleet.client, fleet.receiver.heard

    def noted(kind):
        return lines(Path(f"{fleet.effects}.{kind}"))

    records = client.runs()
    runs = [
        (run.id, run.job_id, instant(run.scheduled_for), run.count, run.state, run.attempt) for run in records
    ]
    tasks = fleet.shop.done
    wrong, totals = checker.check(schedule, runs, lines(fleet.effects) + tasks, heard, _orphans(fleet.stack))
    wrong += checker.check_steps(noted("steps"), totals)
    wrong += _check_files(
        fleet, [run.id for run in records if run.job_name == "files" and run.state == "ok"], totals
    )

    questions = [(each.id, each.run_id, each.state, each.answer) for each in client.questions(all=True)]
    fenced = checker.check_questions(questions, fleet.people.won, noted("answers"), noted("actions"), totals)
    fenced += checker.check_tasks(
        tasks, [text for _, kind, _, _, text in heard if kind == "run.repeated"], totals
    )
    fenced += _check_limits({run.id: run for run in records}, map(json.loads, noted("limited")), totals)
    if fleet.keeps_writes:
        return wrong + fenced, totals
    # What a failover costs when nothing waits for the replica: guarantee 8.
    totals["answers, approvals, tasks and limits that were undone"] = fenced.total()
    totals["steps that ran again, unrecorded"] = wrong.pop("recorded steps that ran again", 0)
    totals["runs that ran again, unrecorded"] = wrong.pop(
        "runs that ran more often than their record says", 0
    )
    return wrong, totals


def _check_files(fleet, ids, totals):
    stored = {}
    for id in ids:
        with suppress(MatinsError):
            stored[id] = sha256(b"".join(fleet.client.read_file(id, "report.txt"))).hexdigest()
    return checker.check_files(ids, fleet.receiver.files, stored, totals)


def _check_limits(runs, notes, totals):
    """The jobs note the machine's monotonic clock, which no fault skews."""
    wrong, offset, notes = Counter(), time.time() - time.monotonic(), list(notes)
    for limit, most in load.CONCURRENCY.items():
        # An attempt that lost its lease may go on without its place, as guarantee 2 allows.
        spans = [
            (began, ended)
            for id, attempt, limits, began, ended in notes
            if limit in limits and id in runs and (runs[id].state, runs[id].attempt) == ("ok", attempt)
        ]
        wrong += checker.check_concurrency(limit, most, spans, totals)
    for limit, most in load.RATES.items():
        own = [(runs[id], began) for id, _, limits, began, _ in notes if limit in limits and id in runs]
        seen = [(run.scheduled_for.timestamp(), began + offset) for run, began in own]
        recorded = {run.id: (run.started_at.timestamp(),) * 2 for run, _ in own if run.started_at}
        wrong += checker.check_rate(f"{limit}, by the jobs' notes", most, seen, totals)
        wrong += checker.check_rate(f"{limit}, by the records", most, recorded.values(), totals)
    return wrong


def _orphans(stack):
    found = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            variables = process.environ()
            found += "MATINS_RUN_ID" in variables and variables.get("MATINS_HOME") == str(stack.home)
    return found
