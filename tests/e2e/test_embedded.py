import json
import stat
from concurrent.futures import ThreadPoolExecutor

import redis

from matins.store.embedded import EmbeddedStore
from tests.support.stack import Stack
from tests.support.waiting import alive


def test_it_is_private_and_durable_and_keeps_jobs_across_down(stack):
    stack.cli("add", "@daily", "--command", "true", "--name", "kept")
    store = EmbeddedStore(stack.home)
    with redis.Redis.from_url(store.url, decode_responses=True) as server:
        expected = {
            "port": "0",
            "appendonly": "yes",
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
        }
        assert server.config_get(*expected) == expected
    assert [stat.S_IMODE(path.stat().st_mode) for path in (stack.home, store.socket)] == [0o700, 0o600]

    up, server = stack.up(), stack.store_pid()
    assert stack.cli("down").stdout == "Stopped the roles and the embedded store.\n"
    assert (up.wait(30), store.listening(), alive(server)) == (0, False, False)
    assert stack.cli("down").stdout == "Nothing was running.\n"
    assert stack.json("show", "kept")["command"] == "true"


def test_commands_that_race_to_start_it_share_one_server(stack):
    with ThreadPoolExecutor() as pool:
        added = list(pool.map(lambda _: stack.json("add", "@daily", "--command", "true")["id"], range(4)))
    assert {job.id for job in stack.client.jobs()} == set(added)


def test_a_home_with_an_awkward_path(tmp_path):
    for name in ("a b%20#é", "long" * 30):
        (folder := tmp_path / name).mkdir()
        stack = Stack(folder)
        try:
            stack.start("worker")
            assert stack.client.run(stack.client.add("@daily", command="true").id, wait=True).state == "ok"
        finally:
            stack.close()


def test_a_command_inside_a_run_never_starts_one(stack):
    stack.configure(run_id="0123456789abcdef")
    assert "inside a run" in stack.cli("list", code=3).stderr
    assert not stack.home.exists()


def test_data_is_never_handed_to_an_older_or_another_server(stack):
    stack.cli("list")
    stack.cli("down")
    (stack.home / "store" / "server.json").write_text(
        json.dumps({"path": "/gone", "kind": "redis", "major": 99})
    )
    assert "needs redis-server 99 or later" in stack.cli("list", code=3).stderr


def test_the_demo(stack):
    stack.configure(redis_url="redis://127.0.0.1:9", namespace="not-the-demos")
    (temporary := stack.folder / "tmp").mkdir()
    stack.env["TMPDIR"] = str(temporary)
    shown = stack.cli("demo").stdout
    assert all(
        part in shown
        for part in (
            "resumes",
            "Send 3 invoices",
            "Send 2 failed",
            "Cronjob Response: invoices",
            "arrived once",
        )
    )
    assert list(temporary.iterdir()) == []
