import signal

import pytest

from matins import StoreUnavailableError
from matins.celery.config import create_app
from tests.support.sentinels import PASSWORD, Sentinels
from tests.support.waiting import until


@pytest.fixture
def sentinels(tmp_path):
    group = Sentinels(tmp_path)
    yield group
    group.kill()


def test_every_role_follows_a_failover_with_a_sentinel_down(stack, sentinels, receiver):
    stack.configure(redis_url=sentinels.url, store__replicas=1)
    sentinels.processes[0].kill()
    sentinels.processes[0].wait()
    roles = stack.start("beat", "worker", "deliver")
    job = stack.client.add("@yearly", command="echo hello", deliver=receiver.target)
    sentinels.fail_over()
    stack.cli("edit", job.id, "--schedule", "in 1s")
    until(lambda: receiver.requests)
    assert [role.poll() for role in roles] == [None] * 3

    reported = (
        create_app(stack.client.settings, stack.client._store.broker_url, None)
        .control.inspect(limit=2, timeout=30)
        .stats()
    )
    assert len(reported) == 2
    assert (
        PASSWORD not in f"{reported} {stack.cli('status').stdout} {[role.log.read_text() for role in roles]}"
    )

    stack.configure(redis_url=sentinels.url.replace("/jobs/", "/other/"))
    assert "the service's name" in stack.cli("list", code=3).stderr


def test_nothing_is_acknowledged_until_a_replica_has_it(stack, sentinels):
    stack.configure(redis_url=sentinels.primary.url, store__replicas=1)
    sentinels.replica.process.send_signal(signal.SIGSTOP)
    with pytest.raises(StoreUnavailableError, match="only 0 of 1 replicas"):
        stack.client.add("@yearly", command="true", name="doubtful")
    with pytest.raises(StoreUnavailableError, match="only 0 of 1 replicas"):
        stack.client._store.runs.cancel("none", "A repeated step writes nothing, and must still wait.")
    sentinels.replica.process.send_signal(signal.SIGCONT)
    job = stack.client.add("@yearly", command="true")
    assert sentinels.replica.client.hexists("matins:definitions", job.id)
    sentinels.replica.kill()
    until(lambda: stack.client.status().blocked)
    assert "store.replicas is 1 and the store has 0" in stack.cli("doctor", code=1).stdout
