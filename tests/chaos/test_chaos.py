from collections import Counter
from contextlib import closing

import pytest

from tests.chaos.checker import check, check_questions, check_steps
from tests.chaos.fleet import GUARDS, HERE, Fleet


@pytest.mark.timeout(500)
def test_a_minute_of_faults_breaks_no_guarantee(tmp_path):
    with closing(Fleet(tmp_path)) as fleet:
        wrong, totals, faults = fleet.run(jobs=10, seconds=60, seed=1, patience=60)
    assert wrong == {}
    assert (totals["runs ok"] > 0, totals["steps replayed"] > 0, len(faults) > 1) == (True, True, True)
    assert (totals["questions answered"] > 0, totals["approved actions that ran"] > 0) == (True, True)


@pytest.mark.parametrize(("script", "text"), [guard[:2] for guard in GUARDS.values()])
def test_each_guard_can_still_be_taken_out(script, text):
    assert (HERE.parents[1] / "matins" / "store" / "lua" / script).read_text().count(text) == 1


def test_the_checker_finds_each_kind_of_violation():
    runs = [("a", "j", 0, 1, "ok", 1), ("b", "j", 0, 1, "ok", 1), ("c", "j", 9000, 1, "queued", 0)]
    heard = [("k1", "run.finished", "j", "a", "a"), ("k2", "run.finished", "j", "a", "b")]
    wrong, _ = check({"j": [0, 1000]}, runs, ["a", "a"], heard, orphans=1)
    assert list(wrong.values()) == [1] * 10
    assert check_steps(["a x 1", "a x 1", "b x 1", "b x 2"], {}).total() == 1
    questions = [("q", "a", "answered", "approve"), ("r", "b", "open", None)]
    wrong = check_questions(
        questions, [("q", "approve"), ("q", "reject")], ["a this"], ["a", "a", "b"], Counter()
    )
    assert list(wrong.values()) == [1] * 6
