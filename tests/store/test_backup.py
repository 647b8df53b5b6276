import gzip
import os
import stat
from pathlib import Path

import pytest

from matins import InputError, MatinsError, StoreUnavailableError
from matins.beat.republishing import Republishing
from matins.store import keys, scripts
from matins.store.backup import copying
from tests.support.world import World, input_of

HOOK = "webhook:http://127.0.0.1:9/hook"
LONG = "line\n" * 2000 + "end"
FIXTURES = Path(__file__).parent / "backups"

pytestmark = pytest.mark.no_fakeredis


@pytest.fixture
def empty(world):
    return World(world.redis, world.home)


def populate(world):
    """What each fixture in backups/ holds."""
    brief = world.add("0 8 * * 1-5", name="brief", prompt="Grüße", tz="Europe/Berlin", deliver=HOOK)
    world.add(None, name="follower", after="brief", paused=True)
    disk = world.add("every 5m", name="disk", deliver=HOOK, env={"API_TOKEN": "swordfish"})
    unheard = world.add("@daily", name="unheard", deliver="origin", origin="api_server:s1")
    world.result(disk, "refused")
    world.attempts("permanent")
    world.result(brief, "waiting \x00\xff")
    world.attempts("transient")
    long = world.add("manual", name="long", deliver=HOOK)
    world.add(None, name="reader", after="long", pool="later")
    world.result(long, LONG)
    world.attempts("transient")
    world.result(unheard, state="error", error="It broke.")
    world.store.memory.remember(brief.id, "note", "seen", "ticket 41")
    world.client.run(disk)


def check_populated(world):
    client = world.client
    assert [job.name for job in client.jobs()] == ["brief", "follower", "disk", "unheard", "long", "reader"]
    assert client.job("brief").next_run_at.isoformat() == "2027-01-04T08:00:00+01:00"
    assert world.store.jobs.get(client.job("disk").id).definition.env == {"API_TOKEN": "swordfish"}
    assert world.store.memory.recall(client.job("brief").id, "note") == {"seen": "ticket 41"}
    assert (client.incidents()[0].error, "It broke." in client.inbox("api_server:s1")[0].content) == (
        "It broke.",
        True,
    )
    republishing = Republishing(world.store.queues, world.store.broker)
    for _ in range(3):
        world.tick("1m")
        republishing.run_once()
    assert world.claim().job.name == "disk"
    assert input_of(world.claim("runs.later")) == LONG.encode()
    client.redeliver_dead()
    assert sorted(world.attempts("sent")) == [LONG, "refused", "waiting \x00\xff"]


def test_a_backup_restores_whole_into_another_namespace(world, empty, tmp_path):
    populate(world)
    many = world.client.add_many([{"schedule": "@daily", "command": "x" * 100}] * 700)
    for _ in range(250):
        world.client.run(many[0])
    world.client.backup(tmp_path / "b")
    empty.client.restore(tmp_path / "b")
    original = world.dump()
    counted = b"%d" % (int(original["sequence"]) + 1)  # by the restore's own audit record
    assert empty.dump() == original | {"sequence": counted}
    assert [(each.name, stat.S_IMODE(each.stat().st_mode)) for each in tmp_path.iterdir()] == [("b", 0o600)]


@pytest.mark.parametrize("format", range(1, keys.FORMAT))
def test_a_backup_of_every_earlier_format_still_opens(empty, format):
    empty.client.restore(FIXTURES / f"format-{format}.backup")
    check_populated(empty)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda data: b"", "stops short"),
        (lambda data: data[:-30], "damaged"),
        (lambda data: gzip.compress(gzip.decompress(data).replace(b'"zset"', b'"stream"')), "not a key"),
        (lambda data: gzip.compress(b"[" * 100_000), "damaged"),
        (lambda data: b"[worker]", "no backup"),
        (lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "damaged"),
        (lambda data: gzip.compress(gzip.decompress(data).replace(b"disk", b"dusk")), "checksum"),
        (lambda data: gzip.compress(b"".join(gzip.decompress(data).splitlines(True)[:-1])), "stops short"),
        (
            lambda data: gzip.compress(gzip.decompress(data).replace(b'"format": 1', b'"format": 99')),
            "Upgrade",
        ),
    ],
)
def test_a_damaged_file_changes_nothing(world, tmp_path, damage, said):
    world.add()
    before = world.dump()
    (tmp_path / "b").write_bytes(damage((FIXTURES / "format-1.backup").read_bytes()))
    with pytest.raises(InputError, match=said):
        world.client.restore(tmp_path / "b", replace=True)
    assert world.dump() == before


def test_a_store_in_use_is_overwritten_only_when_asked(world):
    mine = world.add()
    with pytest.raises(InputError, match="--replace"):
        world.client.restore(FIXTURES / "format-1.backup")
    world.client.restore(FIXTURES / "format-1.backup", replace=True)
    assert mine.id not in str(world.dump())


def test_a_restore_that_breaks_off_leaves_a_store_that_refuses_work_until_it_is_repeated(empty, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(copying, "_put", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            empty.client.restore(FIXTURES / "format-1.backup")
    with pytest.raises(StoreUnavailableError, match="matins restore"):
        empty.client.jobs()
    empty.client.restore(FIXTURES / "format-1.backup")
    check_populated(empty)


def test_nothing_is_written_during_a_backup_and_one_that_stalls_keeps_the_old_file(
    world, tmp_path, monkeypatch
):
    world.add()
    world.client.backup(tmp_path / "b")
    old = (tmp_path / "b").read_bytes()
    world.add()
    monkeypatch.setattr(scripts, "_FREEZE_WAIT", 0)
    answered = copying._answered

    def meddle(*arguments):
        monkeypatch.setattr(copying, "_answered", answered)
        with pytest.raises(StoreUnavailableError, match="being backed up"):
            world.add()
        world.redis.delete(world.key("frozen"))  # as if it had expired
        return answered(*arguments)

    monkeypatch.setattr(copying, "_answered", meddle)
    with pytest.raises(MatinsError, match="stalled"):
        world.client.backup(tmp_path / "b")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [old]


def test_a_restore_can_read_a_pipe(empty):
    reading, writing = os.pipe()
    os.write(writing, (FIXTURES / "format-1.backup").read_bytes())
    os.close(writing)
    empty.client.restore(f"/dev/fd/{reading}")
    os.close(reading)
    check_populated(empty)


def test_a_backup_replaces_only_a_backup_and_never_with_an_unused_store(world, empty, tmp_path):
    world.add()
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="not a backup"):
        world.client.backup(tmp_path / "notes")
    (tmp_path / "link").symlink_to(tmp_path / "b")
    world.client.backup(tmp_path / "link")
    with pytest.raises(InputError, match="never held a job"):
        empty.client.backup(tmp_path / "b")
    empty.client.restore(tmp_path / "b")
    assert (len(empty.client.jobs()), (tmp_path / "notes").read_text()) == (1, "mine")


def test_a_full_store_can_be_backed_up(own_redis, empty, tmp_path):
    full = World(own_redis.client, tmp_path)
    full.add()
    own_redis.client.config_set("maxmemory", 1)
    full.client.backup(tmp_path / "b")
    empty.client.restore(tmp_path / "b")
    assert len(empty.client.jobs()) == 1
