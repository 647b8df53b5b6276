"""Tags, filters, and actions on many jobs at once."""

import pytest

from matins import InputError, NotFoundError
from matins.client.pages import PageRequest, everything
from matins.store import pages
from tests.support.world import at


def names(jobs):
    return "".join(job.name for job in jobs)


@pytest.fixture
def jobs(world):
    given = {"a": (["eu", "daily"], "acme"), "b": ("eu", None), "c": ("us,daily", "acme"), "d": ([], None)}
    return [world.add(name=name, tags=tags, tenant=tenant) for name, (tags, tenant) in given.items()]


def test_lists_are_filtered_by_each_tag_and_by_tenant(world, jobs):
    client = world.client
    for job in jobs:
        world.result(job)
    for only, wanted in (
        ({"tag": "eu"}, "ab"),
        ({"tag": ["eu", "daily"]}, "a"),
        ({"tenant": "acme"}, "ac"),
        ({"tag": "eu", "tenant": "default"}, "b"),
    ):
        assert names(client.jobs(**only)) == wanted
        assert "".join(each.job_name for each in client.runs(**only)) == wanted[::-1]
        assert "".join(each.job_name for each in client.stats(**only)) == wanted
    client.edit("a", tags="us")
    assert (names(client.jobs(tag="eu")), names(client.jobs(tag="us"))) == ("b", "ac")


def test_many_are_paused_resumed_and_removed(world, jobs):
    client = world.client
    assert names(client.pause_many(tag="daily")) == "ac"
    assert [job.state for job in client.jobs()] == ["paused", "scheduled"] * 2
    assert {job.state for job in client.resume_many(all=True)} == {"scheduled"}
    assert names(client.remove_many(["a", "d", "A"])) == "ad"
    assert names(client.jobs()) == "bc"


def test_a_choice_that_is_unclear_or_mistyped_changes_nothing(world, jobs):
    for chosen in (
        {},
        {"tag": []},
        {"jobs": ["a"], "all": True},
        {"tag": "e u"},
        {"tenant": ""},
        {"jobs": ["a", "nobody"]},
    ):
        with pytest.raises((InputError, NotFoundError)):
            world.client.remove_many(**chosen)
    assert len(world.client.jobs()) == 4


@pytest.mark.parametrize("until", ["90m", "2027-01-04T01:30", "in 90 minutes", "today at 1:30am"])
def test_a_pause_ends_by_itself_and_fires_nothing_from_within_it(world, until):
    job = world.client.pause(world.add("every 30m"), until=until)
    assert job.paused_until.isoformat() == "2027-01-04T01:30:00+00:00"
    world.client.edit(job, name="renamed")
    world.beat("89m")
    assert world.client.job(job).state == "paused"
    world.beat("61s")
    world.tick()
    [run] = world.client.runs()
    assert (run.scheduled_for.timestamp() * 1000, world.client.job(job).paused_until) == (
        at("2027-01-04T01:30Z"),
        None,
    )


def test_a_later_pause_or_resume_replaces_the_end(world):
    kept, resumed = (world.client.pause(world.add("@yearly"), until="1h") for _ in range(2))
    world.client.pause(kept)
    world.client.resume(resumed)
    world.client.pause(resumed)
    world.beat("2h")
    assert [job.state for job in world.client.jobs()] == ["paused", "paused"]


@pytest.mark.parametrize("until", ["2020-01-01", "soonish", "every day", "0s", ""])
def test_a_pause_with_a_bad_end_is_refused(world, jobs, until):
    with pytest.raises(InputError, match="until"):
        world.client.pause_many(all=True, until=until)
    assert {job.state for job in world.client.jobs()} == {"scheduled"}


def test_a_clone_is_a_paused_copy_with_its_secrets_and_no_history(world):
    job = world.add(name="a", tenant="acme", tags=["x"], env={"API_KEY": "hunter2hunter2"}, retries=2)
    world.result(job)
    copy = world.client.clone("a", "b")
    assert (copy.state, copy.tenant, copy.tags, copy.retries, world.client.runs(copy)) == (
        "paused",
        "acme",
        ["x"],
        2,
        [],
    )
    assert world.store.jobs.get(copy.id).definition.env == {"API_KEY": "hunter2hunter2"}
    with pytest.raises(InputError, match="already named"):
        world.client.clone("a", "B")


@pytest.mark.parametrize("reach", [2000, 3], ids=["walking an index", "scanning the names"])
def test_a_search_finds_what_the_list_shows_within_a_state(world, monkeypatch, reach):
    monkeypatch.setattr(pages, "_REACH", reach)
    for number in range(12):
        world.add(
            command=f"Backup disk{number} --password hunter2hunter2",
            paused=number % 3 > 0,
            tenant="acme" if number % 2 else None,
        )
    world.add(name="backup notes", paused=True)

    def found(client, *only):
        return len(list(everything(lambda window: client.pages.jobs(window, *only), 2)))

    client = world.client
    assert (
        found(client, "paused", "BACKUP"),
        found(client, None, "disk1"),
        found(client, None, "hunter2"),
    ) == (9, 3, 0)
    assert (found(client.within("acme"), "paused", "backup"), found(client, None, "acme")) == (4, 0)
    assert len(client.pages.jobs(PageRequest(4), "scheduled", "backup").items) == 4
    assert client.pages.count_jobs("paused") == 9


def test_failing_jobs_and_failed_runs_have_a_filter_each(world, jobs):
    for job, state in zip(jobs, ["error", "ok", "timeout", "ok"], strict=True):
        world.result(job, state=state)
    assert names(world.client.pages.jobs(PageRequest(), "failing").items) == "ac"
    assert world.client.pages.count_jobs("failing", tag="eu") == 1
    assert [
        run.state for run in everything(lambda window: world.client.pages.runs(window, state="failed"), 1)
    ] == ["timeout", "error"]
