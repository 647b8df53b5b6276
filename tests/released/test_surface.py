"""Nothing that release 7da1846 offered may go. docs/python.md says what is public."""

from pathlib import Path

import pytest

from tests.released.surface import broken, collect

RELEASED = set((Path(__file__).parent / "surface" / "7da1846.txt").read_text().splitlines())


@pytest.mark.timeout(300)
def test_the_released_surface_is_all_there(stack, redis_server):
    stack.configure(redis_url=redis_server.url)
    found = broken(RELEASED, collect(stack))
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("removed", "added", "verdict"),
    [
        ({"command matins runs --limit is also -n"}, set(), ["gone: command matins runs --limit is also -n"]),
        (set(), {"command matins runs requires --state"}, ["new: command matins runs requires --state"]),
        (set(), {"command matins reply", "command matins reply requires ARGUMENT1"}, []),
        ({"command matins backfill requires --to"}, set(), []),
    ],
    ids=["a name goes", "an option becomes required", "a command is added", "an option becomes optional"],
)
def test_what_counts_as_a_break(removed, added, verdict):
    assert removed <= RELEASED
    assert broken(RELEASED, RELEASED - removed | added) == verdict
