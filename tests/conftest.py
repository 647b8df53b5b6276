import os
import re
from contextlib import closing

import fakeredis
import pytest
from hypothesis import settings

from matins.store.connection import connect
from tests.support.durable import Code
from tests.support.http_server import Receiver
from tests.support.model_server import ModelServer
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack
from tests.support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Nothing of the developer's own set-up may reach a test: no store, no key, no proxy.
for name in list(os.environ):
    if re.match(
        "(MATINS|OPENAI|ANTHROPIC|CELERY|TELEGRAM|SLACK|DISCORD|MATRIX|NTFY|SMTP|EMAIL|FORCE|OTEL)_|TRACEPARENT",
        name,
    ):
        del os.environ[name]
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1,localhost"


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    on_both = test.path.parent.name in ("store", "beat") and not test.get_closest_marker("no_fakeredis")
    if on_both and "world" in metafunc.fixturenames:
        servers = ["redis", pytest.param("fakeredis", marks=pytest.mark.slow)]
        metafunc.parametrize("world", servers, indirect=True)


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if "stack" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MATINS_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.kill()


@pytest.fixture
def own_redis(tmp_path):
    """A server that the test may kill."""
    server = RedisServer(tmp_path / "redis", "--appendfsync", "always")
    yield server
    server.kill()


@pytest.fixture
def world(request, tmp_path):
    """On real Redis. The store's and the beat's tests run a second time, on fakeredis."""
    if getattr(request, "param", "redis") == "redis":
        yield request.getfixturevalue("real_world")
    else:
        with closing(World(fakeredis.FakeRedis(), tmp_path)) as world:
            yield world


@pytest.fixture
def real_world(shared_redis, tmp_path):
    with connect(shared_redis.url) as redis, closing(World(redis, tmp_path)) as world:
        yield world


@pytest.fixture
def stack(tmp_path):
    """Real processes, on the embedded store unless the test names another."""
    stack = Stack(tmp_path, worker__lease="2s", delivery__ladder="300ms,600ms,1s,2s,4s,8s,16s")
    yield stack
    stack.close()


@pytest.fixture
def code(tmp_path):
    return Code(tmp_path)


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def down_receiver():
    with Receiver(started=False) as server:
        yield server


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server
