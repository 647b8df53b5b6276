import sys

import pytest

from tests.support.installing import Environment, build_wheel, commit_copy
from tests.support.oldest import APPLICATION, SLIM_FLOORS


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    return commit_copy(tmp_path_factory.mktemp("checkout"))


@pytest.fixture(scope="session")
def wheel(checkout):
    return build_wheel(checkout / "slim")


@pytest.fixture(scope="session")
def bare(checkout, tmp_path_factory):
    """matins-slim alone, from a git URL, with the newest libraries."""
    environment = Environment(tmp_path_factory.mktemp("bare"))
    environment.install(f"git+file://{checkout}#subdirectory=slim")
    return environment


@pytest.fixture(scope="session")
def oldest(wheel, tmp_path_factory):
    """With its extras, each library at its floor, and beside an application's own Celery."""
    if sys.version_info >= (3, 14):
        pytest.skip("the floors are older than this Python, and cannot be installed on it")
    environment = Environment(tmp_path_factory.mktemp("oldest"))
    environment.install(f"{wheel}[cli,markdown,testing]", *APPLICATION, *SLIM_FLOORS)
    return environment
