"""The overview tells the truth."""

import pytest

from matins.core.model.run import dollars
from matins.core.model.status import Role
from matins.core.model.time import DAY, moment


@pytest.fixture
def overview(site, world):
    browser = site.browser()
    world.client.remove(world.add().id)  # so that the store has its format

    def read():
        for kind in ("beat", "worker", "deliver"):
            role = Role(kind=kind, host="h", pid=1, started_at=moment(world.now), pools=["default"])
            world.store.fleet.announce(role, DAY)
        return browser.get("/").text

    assert "All is well" in read()
    return read


@pytest.mark.parametrize("on_missed", ["alert", "record"])
def test_all_is_not_well_over_missed_runs(world, overview, on_missed):
    world.add("every 1h", catch_up="skip", on_missed=on_missed, failure_target="local")
    world.outage("150m")
    world.look()
    assert "All is well" not in overview()
    assert "missed" in overview().lower()
    world.tick("30m")
    world.finish(world.claim())
    assert "All is well now" in overview()


def test_all_is_not_well_over_a_job_that_only_skips(world, overview):
    world.add("every 1s", name="stuck")
    world.tick("1s")
    world.claim()
    for _ in range(3):
        world.tick("1s")
    assert "All is well" not in overview()
    assert "a run has not ended: stuck" in overview()


def test_a_failure_in_the_night_is_still_shown_in_the_morning(site, world, overview):
    job = world.add("every 2m", name="poll", failure_target="local")
    failed = world.result(job, state="error", error="The disk was full.")
    for _ in range(152):
        world.tick("2m")
        world.finish(world.claim())
    assert f"/runs/{failed.id}" in overview()
    for path in (
        "/",
        "/incidents?state=closed",
        "/runs?state=error",
        f"/jobs/{job.id}",
        f"/runs/{failed.id}",
    ):
        assert "The disk was full." in site.browser().get(path).text, path
    world.client.pause(job.id)
    world.tick("1d")
    assert "The disk was full." not in overview()


def test_the_api_pages_through_open_and_closed_incidents(site, world):
    for number in range(5):
        job = world.add()
        world.result(job, state="error", error="Boom")
        if number < 3:
            world.result(job)
    found, url = [], "/api/v1/incidents?all=true&limit=2"
    while url:
        answer = site.admin.get(url)
        found += [bool(each["closed_at"]) for each in answer.json()]
        url = answer.links.get("next", {}).get("url")
    assert found == [False, False, True, True, True]
    assert len(site.admin.get("/api/v1/incidents").json()) == 2


def test_a_cost_that_is_unknown_says_so(serve, world, model_server):
    site = serve(agent=model_server.settings())
    run, _ = world.run(prompt="Go")
    assert "<dt>Cost</dt><dd>unknown</dd>" in site.browser().get(f"/runs/{run.id}").text


def test_no_cost_is_shown_as_zeros():
    assert list(map(dollars, [0, 0.00004, 0.0123])) == ["free", "under $0.0001", "$0.0123"]
