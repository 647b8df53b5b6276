from hypothesis import given
from hypothesis import strategies as st

from matins.runs.differences import _changes, differences

LINES = st.lists(st.sampled_from("abcdefgh"), max_size=40)


@given(LINES, LINES)
def test_the_changes_turn_the_old_into_the_new(old, new):
    patched = list(old)
    for gone, come in reversed(list(_changes(old, new, range(len(old)), range(len(new))))):
        patched[gone.start : gone.stop] = new[come.start : come.stop]
    assert patched == new


def test_each_change_is_shown_among_its_neighbours():
    assert differences("\n".join("abcdefghijk"), "\n".join("aBcDefghij")).splitlines() == [
        *("@@ line 1 @@", " a", "-b", "+B", " c", "-d", "+D", " e", " f"),
        *("@@ line 9 @@", " i", " j", "-k"),
    ]


def test_a_new_row_does_not_make_the_rows_after_it_differ():
    rows = [f"<tr>\n<td>\nitem {number}\n</td>\n</tr>\n" for number in range(50_000)]
    changed = differences("".join(rows[:10] + rows[11:]), "".join(rows[:-10] + rows[-9:]))
    signs = [line[0] for line in changed.splitlines()]
    assert (signs.count("+"), signs.count("-")) == (5, 5)
