import pytest


@pytest.fixture
def world(real_world):
    return real_world
