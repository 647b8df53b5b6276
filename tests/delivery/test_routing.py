import pytest

from matins import InputError, NotFoundError, context

PLATFORMS = {
    "telegram": {"token": "t", "home": "-100"},
    "slack": {"token": "s", "home": "C111"},
    "discord": {"home": "222"},  # no token, so it cannot send
}
HOMES = ["telegram:-100", "slack:C111"]


def targets(world, **options):
    job = world.add(**options)
    world.result(job)
    return [entry.target for entry in world.entries(job)], job.notices


@pytest.mark.parametrize(
    ("deliver", "origin", "expected"),
    [
        ("origin", "telegram:5:7", ["telegram:5:7"]),
        ("origin", {"platform": "Telegram", "chat_id": 5, "thread_id": 7}, ["telegram:5:7"]),
        ("local", "telegram:5", []),
        ("telegram", "telegram:5:7", ["telegram:-100"]),
        ("telegram:6,origin", "telegram:5:7", ["telegram:6", "telegram:5:7"]),
        ("home", None, HOMES),
        ("all, telegram:-100, OPS", None, [*HOMES, "ntfy:a"]),
        ("ntfy:a,ntfy:a", None, ["ntfy:a"]),
    ],
)
def test_targets(world, deliver, origin, expected):
    world.configure(platforms=PLATFORMS, destinations={"ops": "ntfy:a, slack"})
    assert targets(world, schedule="@daily", deliver=deliver, origin=origin) == (expected, [])


@pytest.mark.parametrize(
    "origin", [None, "api_server:123", "telegram:session-1", "slack:123", "discord:5", "cli"]
)
def test_an_origin_that_cannot_be_sent_to_goes_home_and_creation_says_so(world, origin):
    world.configure(platforms=PLATFORMS)
    found, [notice] = targets(world, deliver="origin", origin=origin)
    assert (found, "results go to the home channel" in notice) == (HOMES, True)


def test_a_platform_alone_as_origin_goes_to_that_platforms_home(world):
    world.configure(platforms=PLATFORMS)
    assert targets(world, deliver="origin", origin="slack")[0] == ["slack:C111"]


def test_the_home_setting_replaces_the_platforms_homes_except_for_all(world):
    world.configure(platforms=PLATFORMS, delivery={"home": ["ntfy:me"]})
    assert targets(world, deliver="home")[0] == ["ntfy:me"]
    assert targets(world, deliver="all")[0] == ["ntfy:me", *HOMES]


def test_an_explicit_target_is_never_replaced_by_a_home(world):
    world.configure(platforms=PLATFORMS)
    found, [notice] = targets(world, deliver="discord:5")
    assert (found, "DISCORD_BOT_TOKEN" in notice) == (["discord:5"], True)


def test_a_destination_that_names_itself_is_refused(world):
    world.configure(destinations={"a": "b", "b": "a"})
    with pytest.raises(InputError, match=r"destinations\.a"):
        world.add(deliver="a")


def test_the_callers_context_gives_the_origin(world):
    with context.origin("telegram", "5", "7"):
        assert str(world.add().origin) == "telegram:5:7"
        assert str(world.add(origin="ntfy:a").origin) == "ntfy:a"
    assert world.add().origin is None


def test_with_nowhere_to_go_results_wait_in_their_origins_inbox(world):
    job = world.add(deliver="origin", origin="api_server:s1", wrap_response=False)
    other = world.add(deliver="home")
    assert "matins inbox" in job.notices[0]
    assert job.problems == world.client.jobs()[0].problems != []
    assert any(job.id in finding for finding in world.client.doctor())
    for each, output in ((job, "a"), (job, "b"), (other, "c")):
        world.result(each, output)

    first, second = world.client.inbox("api_server:s1")
    assert (first.content, second.content, first.metadata["cron"]["job_id"]) == ("a", "b", job.id)
    assert (len(world.client.inbox()), world.client.inbox("api_server:s2"), world.claim_entry()) == (
        3,
        [],
        None,
    )
    for _ in range(2):
        world.client.acknowledge(first.id)
    assert (world.client.inbox("api_server:s1"), world.client.job(job.id).undelivered) == ([second], 1)
    with pytest.raises(NotFoundError):
        world.client.acknowledge("nothing")

    world.configure(platforms=PLATFORMS)
    assert world.client.job(job.id).problems == []


def test_one_wrong_home_stops_no_other_and_can_be_replayed_once_mended(world, receiver):
    homes = [f"{receiver.target}/a", f"{receiver.target}/b"]
    world.configure(delivery={"home": homes, "failure_target": "local"})
    job = world.add("@yearly", deliver="home")
    world.configure(delivery={"home": [homes[0], "webhok:typo"], "failure_target": "local"})
    world.result(job)
    world.deliver()
    world.configure(delivery={"home": homes})
    world.client.redeliver_dead()
    world.deliver()
    assert [request.path for request in receiver.requests] == ["/hook/a", "/hook/b"]
