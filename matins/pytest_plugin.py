"""The fixture `fake_matins`. pytest loads this in every run, so it imports nothing until that is used."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from matins.testing import FakeMatins


@pytest.fixture
def fake_matins() -> Iterator["FakeMatins"]:
    """Matins with no server and a clock that the test moves. Every client of this process uses it."""
    from matins.testing import FakeMatins

    with FakeMatins() as fake:
        yield fake
