"""Compares the schedule, the records, the jobs' own side effects and what the receiver saw.

It takes plain values and imports nothing of Matins, so it shares no mistake with it.
"""

from bisect import bisect
from collections import Counter, defaultdict
from hashlib import sha256
from itertools import accumulate, pairwise


def check(schedule, runs, effects, heard, orphans):
    """Returns the count of each kind of violation, and some totals.

    schedule: job id to the range of its occurrences, in ms. runs: (id, job id, occurrence, count, state, attempt).
    effects: a run's id for each time that its job really ran. heard: (key, type, job id, run id, content).
    """
    wrong, executions = Counter(), Counter(effects)
    recorded = Counter(
        (job, at + schedule[job].step * each) for _, job, at, count, _, _ in runs for each in range(count)
    )
    expected = {(job, at) for job, times in schedule.items() for at in times}
    wrong["occurrences lost"] = len(expected - set(recorded))
    wrong["occurrences recorded twice"] = sum(count > 1 for count in recorded.values())
    wrong["occurrences invented"] = len(set(recorded) - expected)

    keys, alerted = defaultdict(set), set()
    for key, kind, job, run_id, content in heard:
        if kind == "run.finished":
            keys[run_id].add(key)
            wrong["results with another's content"] += content != run_id
        alerted |= {job} if kind == "run.failed" else set()
    for id, job, _, _, state, attempt in runs:
        wrong["runs that never ended"] += state in ("queued", "running", "waiting")
        wrong["runs that ran more often than their record says"] += executions[id] > attempt
        wrong["results of runs that never ran"] += state == "ok" and not executions[id]
        wrong["results unheard"] += (
            not keys[id] if state == "ok" else state in ("error", "lost", "timeout") and job not in alerted
        )
        wrong["results under two keys"] += len(keys[id]) > 1
    wrong["orphan processes"] = orphans

    totals = Counter(f"runs {state}" for *_, state, _ in runs)
    totals["occurrences"] = len(expected)
    totals["runs whose side effect was repeated"] = sum(count > 1 for count in executions.values())
    totals["repeats under the same key"] = len(heard) - len({key for key, *_ in heard})
    return +wrong, totals


def check_steps(given, totals):
    """given: "RUN STEP VALUE" for each value that a run's code was given. No two runs of a step give the same."""
    values = Counter(line.rpartition(" ")[0] for line in set(given))
    totals["steps"], totals["steps replayed"] = len(values), len(given) - len(set(given))
    return +Counter({"recorded steps that ran again": sum(count > 1 for count in values.values())})


def check_questions(questions, won, given, actions, totals):
    """questions: (id, run id, state, answer). won: (id, answer) for each answer that a person was told had counted.

    given: "RUN ANSWER" for each answer that a run's code was given. actions: a run's id for each gated action that ran.
    """
    wrong, answers = Counter(), {id: answer for id, _, _, answer in questions}
    recorded = {f"{run} {answer or 'none'}" for _, run, _, answer in questions}
    approvals = Counter(run for _, run, _, answer in questions if answer == "approve")
    wrong["questions with two winners"] = len(won) - len({id for id, _ in won})
    wrong["answers taken and then lost"] = sum(answers.get(id) != answer for id, answer in won)
    wrong["runs given another answer"] = len(set(given) - recorded)
    for run, times in Counter(actions).items():
        wrong["unapproved actions that ran"] += not approvals[run]
        wrong["approved actions that ran twice"] += times > approvals[run] > 0
    wrong["questions left open"] = sum(state == "open" for _, _, state, _ in questions)
    totals.update(f"questions {state}" for _, _, state, _ in questions)
    totals["approved actions that ran"] = len(actions)
    return +wrong


def check_tasks(ran, doubts, totals):
    """ran: a task's id for each time that the application ran it. doubts: the notices that one may run twice."""
    twice = [id for id, times in Counter(ran).items() if times > 1]
    totals["tasks"], totals["tasks that ran twice"] = len(set(ran)), len(twice)
    return +Counter(
        {"tasks that ran twice, untold": sum(not any(id in text for text in doubts) for id in twice)}
    )


def check_files(runs, listed, stored, totals):
    """Each of `runs` has filled a file with its id. listed: the hashes in its result. stored: as read back."""
    wrong, totals["files"] = Counter(), len(runs)
    for id in runs:
        expected = sha256(id.encode() * 8500).hexdigest()
        wrong["results without their file"] += listed.get(id) != [expected]
        wrong["files lost or changed"] += stored.get(id) != expected
    return +wrong


def check_concurrency(limit, most, spans, totals):
    """spans: when each run's code began and ended."""
    changes = sorted([(began, 1) for began, _ in spans] + [(ended, -1) for _, ended in spans])
    at_once = [0, *accumulate(change for _, change in changes)]
    totals[f"most at once in {limit}, of {most}"] = max(at_once)
    return +Counter(
        {f"starts over the concurrency of {limit}": sum(b > max(a, most) for a, b in pairwise(at_once))}
    )


def check_rate(limit, most, starts, totals):
    """starts: for each, the earliest and the latest time that it can have been. `most` is for one second."""
    starts, counts = sorted(starts), [0]
    for place, (first, _) in enumerate(starts):
        near = starts[place : bisect(starts, (first + 1,))]
        counts.append(sum(latest < first + 1 for _, latest in near))
    totals[f"most starts in a second in {limit}, of {most}"] = max(counts)
    return +Counter({f"seconds over the rate of {limit}": sum(count > most for count in counts)})
