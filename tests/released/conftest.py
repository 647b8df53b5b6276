import pytest

from tests.released.installing import install_release
from tests.support.redis_server import RedisServer


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path / "redis")
    yield server
    server.kill()


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return install_release(tmp_path_factory.mktemp("release"))
