import pytest

from matins import InputError
from matins.celery.transport import broker_url
from matins.core.settings import load_settings
from matins.store.connection import connect

URL = "rediss+sentinel://app:p%40ss@one,[::1]:5000/my%20jobs/3?sentinel_password=other&ssl_ca_certs=ca.pem"


def test_the_store_and_the_broker_read_a_sentinel_url_alike():
    assert broker_url(URL) == "sentinel://app:p%40ss@one:26379/3;sentinel://app:p%40ss@[::1]:5000/3"
    pool = connect(URL).connection_pool
    primary, sentinel = pool.connection_kwargs, pool.sentinel_manager.sentinels[1].get_connection_kwargs()
    assert (pool.service_name, pool.connection_class.__name__) == ("my jobs", "SentinelManagedSSLConnection")
    assert [primary[name] for name in ("username", "password", "db")] == ["app", "p@ss", 3]
    assert [sentinel[name] for name in ("host", "port", "password", "ssl_ca_certs")] == [
        "::1",
        5000,
        "other",
        "ca.pem",
    ]


def test_a_password_reaches_the_broker_however_it_is_written():
    assert broker_url("redis+sentinel://:a;b@one/jobs") == "sentinel://:a%3Bb@one:26379/0"
    assert broker_url("redis://one/2?password=a;b") == "redis://:a%3Bb@one:6379/2"


@pytest.mark.parametrize(
    ("url", "fix"),
    [
        ("redis+sentinel://one:26379", "name the service"),
        ("redis+sentinel://one:port/jobs", "host or port"),
        ("redis+sentinel://one,/jobs", "write it like"),
        ("redis+sentinel://one/jobs/first", "database number"),
        ("sentinel://:swordfish@one:26379;sentinel://two:26379", r"redis\+sentinel://host1"),
    ],
)
def test_a_wrong_sentinel_url_says_how_to_write_it(monkeypatch, url, fix):
    monkeypatch.setenv("MATINS_REDIS_URL", url)
    with pytest.raises(InputError, match=fix) as refused:
        load_settings()
    assert "swordfish" not in str(refused.value)
