from collections import Counter
from contextlib import closing

import pytest

from tests.chaos import checker
from tests.chaos.checker import check, check_questions, check_steps
from tests.chaos.fleet import Fleet
from tests.chaos.guards import GUARDS
from tests.support.installing import ROOT


@pytest.mark.timeout(500)
def test_a_minute_of_faults_breaks_no_guarantee(tmp_path):
    with closing(Fleet(tmp_path)) as fleet:
        wrong, totals, faults = fleet.run(jobs=5, seconds=55, seed=1, patience=60)
    assert wrong == {}
    assert (totals["runs ok"] > 0, totals["steps replayed"] > 0, len(faults) > 1) == (True, True, True)
    assert (totals["questions answered"] > 0, totals["approved actions that ran"] > 0) == (True, True)
    assert (totals["files"] > 0, totals["tasks"] > 0) == (True, True)


@pytest.mark.parametrize(("file", "text"), [guard[:2] for guard in GUARDS.values()])
def test_each_guard_can_still_be_taken_out(file, text):
    assert (ROOT / "matins" / file).read_text().count(text) == 1


def test_the_checker_finds_each_kind_of_violation():
    runs = [("a", "j", 0, 1, "ok", 1), ("b", "j", 0, 1, "ok", 1), ("c", "j", 9000, 1, "queued", 0)]
    heard = [("k1", "run.finished", "j", "a", "a"), ("k2", "run.finished", "j", "a", "b")]
    wrong, _ = check({"j": range(0, 2000, 1000)}, runs, ["a", "a"], heard, orphans=1)
    assert list(wrong.values()) == [1] * 10
    assert check_steps(["a x 1", "a x 1", "b x 1", "b x 2"], {}).total() == 1
    questions = [("q", "a", "answered", "approve"), ("r", "b", "open", None)]
    wrong = check_questions(
        questions, [("q", "approve"), ("q", "reject")], ["a this"], ["a", "a", "b"], Counter()
    )
    assert list(wrong.values()) == [1] * 6


def test_the_checker_tells_a_limit_that_is_reached_from_one_that_is_exceeded():
    spans, starts = [(0, 2), (1, 3), (2, 4)], [(0, 0.1), (0, 0.9), (0, 1.5)]
    assert [checker.check_concurrency("a", most, spans, {}).total() for most in (2, 1)] == [0, 2]
    assert [checker.check_rate("a", most, starts, {}).total() for most in (2, 1)] == [0, 1]


def test_the_checker_finds_a_lost_file_and_a_task_that_ran_twice_untold():
    assert checker.check_files(["a"], {}, {}, {}).total() == 2
    assert checker.check_tasks(["t1", "t1", "t2", "t2", "t3"], ["Task t1 may run twice"], {}).total() == 1
