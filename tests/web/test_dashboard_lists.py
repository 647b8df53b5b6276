"""Finding jobs and runs among many, acting on several, and what a tenant sees."""

from matins.core.model.status import Role
from matins.core.model.time import DAY, moment
from tests.support.pages import press, read, texts


def names(browser, url):
    return texts(browser.get(url), "tbody .name")


def test_jobs_are_filtered_counted_and_paged_both_ways(site, world):
    world.client.add_many(
        {
            "schedule": "daily",
            "command": "true",
            "name": f"n{n}",
            "tags": ["all", f"t{n % 2}"],
            "paused": n > 67,
        }
        for n in range(70)
    )
    world.result(world.add(name="broken", tenant="acme", priority="low"), state="error", error="Boom")
    browser = site.browser()
    assert names(browser, "/jobs?state=failing") == names(browser, "/jobs?tenant=acme") == ["broken"]
    assert names(browser, "/jobs?priority=low") == ["broken"]
    assert texts(browser.get("/jobs?priority=normal"), "#count") == ["70"]
    assert "error" in texts(browser.get("/jobs?state=failing"), "td .phone")[0]
    assert names(browser, "/jobs?state=paused&q=n6") == ["n68", "n69"]
    assert texts(browser.get("/jobs?tag=all,t1"), "#count") == ["35"]
    page, firsts = browser.get("/jobs?tag=all"), []
    for direction in ("next", "next", "prev", "prev"):
        page = browser.get(read(page).select_one(f"[rel={direction}]")["href"])
        firsts += texts(page, "tbody .name")[:1]
    assert (firsts, read(page).select("[rel=prev]")) == (["n30", "n60", "n30", "n0"], [])


def test_an_unnamed_job_has_one_label_and_is_found_by_it(site, world):
    job, browser = world.add(command=f"backup {'x' * 60}", deliver=["ops", "origin"]), site.browser()
    run = world.result(job, state="error", error="Boom")
    [label] = names(browser, "/jobs")
    assert names(browser, f"/jobs?q={label}") == [label]
    for path in ("", "runs", "incidents", "deliveries", "inbox", "stats", "audit"):
        assert set(texts(browser.get(f"/{path}"), ".rows .name, tbody .name")) == {label}, path
    assert read(browser.get(f"/runs/{run.id}")).title.text.startswith(label)


def test_several_jobs_are_paused_and_resumed_at_once(site, world):
    a, b, _ = (world.add(name=name, tags=["x"] * (name != "c")) for name in "abc")
    browser, ticked = site.browser(), {f"job-{a.id}": "on", f"job-{b.id}": "on"}
    page = read(browser.get("/jobs?tag=x"))
    assert "Tick some" in press(browser, page, "Pause ticked").text
    assert "No job was paused" in press(browser, page, "Pause ticked", until="never", **ticked).text
    assert "2 jobs were paused" in press(browser, page, "Pause ticked", until="2h", **ticked).text
    assert [bool(job.paused_until) for job in world.client.jobs()] == [True, True, False]
    world.client.pause("c")
    press(browser, page, "Resume ticked", matching="on")
    assert [job.state for job in world.client.jobs()] == ["scheduled", "scheduled", "paused"]


def test_whoever_paused_a_job_within_an_edit_is_named(site, world):
    job = world.add(name="a")
    world.client.pause(job)
    world.client.resume(job)
    headers = {"authorization": f"Bearer {site.access.create('ana', 'admin')[1]}"}
    site.admin.patch(f"/api/v1/jobs/{job.id}", json={"paused": True, "name": "b"}, headers=headers)
    assert "by token ana" in read(site.browser().get(f"/jobs/{job.id}")).find(id="paused").text


def test_a_job_is_paused_until_a_time_and_cloned_and_says_by_whom(site, world):
    job, browser = world.add(name="a"), site.browser(site.access.create("ana", "admin")[1])
    page = press(browser, read(browser.get(f"/jobs/{job.id}")), "Pause until then", until="2h")
    assert all(
        each in page.find(id="paused").text for each in ("by token ana via dashboard", "resumes by itself")
    )
    assert "already named" in press(browser, page, "Make a paused copy", name="a").text
    press(browser, page, "Make a paused copy", name="b")
    assert world.client.job("b").state == "paused"
    world.client.remove("a")
    assert texts(browser.get("/audit?job=a"), ".rows .badge") == ["remove", "pause", "add"]


def test_runs_are_filtered_by_failure_job_tag_tenant_and_time(site, world):
    world.result(world.add("daily", name="slow", tags=["x"]), state="timeout", error="Too slow")
    world.advance("2h")
    world.result(world.add("daily", name="bad", tenant="acme"), state="error", error="Boom")
    world.result(world.add("daily", name="good"))
    browser = site.browser()
    queries = ("state=failed", "job=good", "tag=x", "tenant=acme", "since=1h", "until=1h")
    assert [" ".join(names(browser, f"/runs?{each}")) for each in queries] == [
        *("bad slow", "good", "slow", "bad", "good bad", "slow")
    ]
    assert "Boom" in texts(browser.get("/runs?job=bad"), "td.why:not(.wide)")[0]
    refused = browser.get("/runs?since=lately")
    assert (refused.status_code, read(refused).select_one("[name=since]")["value"]) == (400, "lately")


def test_a_time_filter_finds_a_missed_run_by_any_of_its_occurrences(site, world):
    world.add("every 1h", name="a", catch_up="skip")
    world.outage("330m")
    assert [names(site.admin, f"/runs?state=missed&since={span}") for span in ("2h", "10m")] == [["a"], []]


def test_a_queued_run_says_what_it_waits_for(site, world):
    world.client.set_group("api", concurrency=1)
    _, second = (world.client.run(world.add(concurrency_group="api")) for _ in range(2))
    assert (bool(world.claim()), world.claim()) == (True, None)
    browser = site.browser()
    for path in ("/runs", f"/runs/{second.id}"):
        assert "waits for a place in the group api" in browser.get(path).text
    assert texts(browser.get("/limits?q=api"), "td")[:3] == ["api", "1 of 1", "1"]


def test_a_tenant_is_shown_nothing_of_the_fleet_and_no_link_that_it_may_not_follow(serve, world):
    site = serve(web={"flower_url": "http://flower.invalid"})
    world.client.set_group("secret-group", concurrency=1)
    world.client.set_tenant("acme", max_jobs=5)
    world.result(world.add(name="secret-job", tenant="secret-tenant"))
    worker = world.client.get_run(world.result(world.add(tenant="acme")).id).worker
    role = Role(kind="worker", host="secret-host", pid=1, started_at=moment(world.now), pools=["default"])
    world.store.fleet.announce(role, DAY)
    browser = site.browser(site.access.create("acme", "admin", "acme")[1])
    seen, waiting = set(), ["/", "/workers"]
    while waiting:
        if (url := waiting.pop()) not in seen:
            seen.add(url)
            page = browser.get(url)
            assert page.status_code == 200, url
            assert not [each for each in ("secret-", "flower", worker, '"/workers"') if each in page.text], (
                url
            )
            waiting += [link["href"] for link in read(page).select("a[href^='/']")]
    assert "1 of 5" in texts(browser.get("/limits"), "td")
    assert browser.post("/limits/edit?kind=tenant", data={"name": "acme", "max_jobs": "9"}).status_code == 403
    assert "flower.invalid" in site.browser().get("/workers").text


def test_nothing_links_to_a_flower_that_was_not_named(site, world):
    run = world.result(world.add())
    assert not any(":5555" in site.admin.get(path).text for path in ("/workers", f"/runs/{run.id}"))


def test_the_inbox_has_the_whole_of_a_long_result_without_colour_codes(site, world):
    run = world.result(world.add(deliver="origin"), "\x1b[1;31mred\x1b[0m " + "word " * 2000 + "the end")
    for path in ("/inbox", f"/runs/{run.id}"):
        text = site.admin.get(path).text
        assert ("red word" in text, "the end" in text, "\x1b" in text) == (True, True, False)


def test_stats_have_dates_on_their_axis(site, world):
    world.result(world.add())
    today = moment(world.now)
    assert texts(site.admin.get("/stats?days=7"), ".dates span")[2] == f"{today.day} {today:%b}"
