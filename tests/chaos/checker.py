"""Compares the schedule, the records, the jobs' own side effects and what the receiver saw.

It takes plain values and imports nothing of Matins, so it shares no mistake with it.
"""

from collections import Counter, defaultdict


def check(schedule, runs, effects, heard, orphans):
    """Returns the count of each kind of violation, and some totals.

    schedule: job id to its occurrences, in ms. runs: (id, job id, occurrence, count, state, attempt).
    effects: a run's id for each time that its job really ran. heard: (key, type, job id, run id, content).
    """
    wrong, executions = Counter(), Counter(effects)
    recorded = Counter((job, at + 1000 * each) for _, job, at, count, _, _ in runs for each in range(count))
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
