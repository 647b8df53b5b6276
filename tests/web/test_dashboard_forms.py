"""What the forms say when they are refused, and what they offer to whom."""

import pytest

from tests.support.pages import filled, press, read, texts
from tests.support.site import OWNER


def errors(response):
    page = read(response)
    return {each["name"]: page.find(id=f"{each['id']}-error").text for each in page.select("[aria-invalid]")}


def test_every_error_stands_at_its_field_at_once_and_in_plain_words(site, world):
    typed = {"action": "prompt", "prompt": " ", "schedule": "soon", "timezone": "Mars/Base", "retries": "x"}
    typed |= {"max_turns": "0", "deliver": "nowhere", "after": "nobody", "env": "{", "concurrency_group": "g"}
    response = site.browser().post("/jobs/new", data=typed)
    said = errors(response)
    assert (response.status_code, set(said), world.client.jobs()) == (400, set(typed) - {"action"}, [])
    assert [said[name] for name in ("prompt", "retries", "max_turns")] == [
        "Say what the agent should do.",
        "It should be a whole number.",
        "It should be 1 or more.",
    ]
    assert not read(response).select("#editor > [role=alert]")


def test_an_error_names_a_label_and_not_a_flag(site, world):
    world.add(name="a")
    typed = {"action": "command", "command": "true", "schedule": "daily", "after": "a", "after_failure": "a"}
    said = errors(site.browser().post("/jobs/new", data=typed | {"attach": "../max_turns"}))
    assert said["after"].endswith("name that under “After done” alone.")
    assert ("../max_turns" in said["attach"], said["attach"].endswith("give “Workdir”.")) == (True, True)


def test_an_edit_shows_all_its_errors_and_changes_nothing(site, world):
    job, browser = world.add(), site.browser()
    form = filled(read(browser.get(url := f"/jobs/{job.id}/edit")))
    typed = {"command": "", "schedule": "soon", "jitter": "some"}
    assert set(errors(browser.post(url, data=form | typed))) == set(typed)
    assert world.client.job(job.id).revision == job.revision


def test_what_was_typed_outlives_its_session(site, world):
    browser = site.browser()
    form = filled(read(browser.get("/jobs/new"))) | {
        "schedule": "daily",
        "prompt": 'A "long"\r\nprompt & more',
    }
    browser.post("/logout")
    page = read(browser.post("/jobs/new", data=form))
    assert world.client.jobs() == []
    page = press(browser, page, "Sign in", 401, token="mistyped")
    page = press(browser, page, "Sign in", token=OWNER)
    assert OWNER not in str(page)
    press(browser, page, "Send it now")
    assert [job.prompt for job in world.client.jobs()] == ['A "long"\nprompt & more']


def test_leaders_go_by_their_names_where_that_is_safe(site, world):
    first, twin = world.add(name="fetch"), world.add(name="twin")
    unnamed = world.add(command="echo hi")
    job, browser = world.add(None, after=[first.id, twin.id, unnamed.id]), site.browser()
    world.add(name="twin")
    form = filled(read(browser.get(url := f"/jobs/{job.id}/edit")))
    assert form["after"].split() == ["fetch", twin.id, unnamed.id]
    assert "fetch\ntwin\necho hi" in texts(browser.get(f"/jobs/{job.id}"), ".facts dd", raw=True)
    browser.post(url, data=form | {"after": f"fetch\r\n{twin.id}"})
    assert world.client.job(job.id).after == [first.id, twin.id]


def test_the_form_sets_tags_a_tenant_a_priority_and_groups(site, world):
    for name in "ab":
        world.client.set_group(name, concurrency=1)
    typed = {"tags": "x\r\ny", "tenant": "acme", "priority": "high", "concurrency_group": "a\r\nb"}
    browser = site.browser()
    browser.post("/jobs/new", data={"schedule": "daily", "action": "command", "command": "true", **typed})
    [job] = world.client.jobs()
    assert (job.tags, job.tenant, job.priority, job.groups) == (["x", "y"], "acme", "high", ["a", "b"])
    assert filled(read(browser.get(f"/jobs/{job.id}/edit"))).items() >= typed.items()


@pytest.mark.parametrize(
    ("options", "offered"),
    [
        ({"command": "true"}, {"deliver"}),
        ({"prompt": "Go", "toolsets": "none"}, {"prompt", "deliver"}),
        ({"prompt": "Go", "toolsets": "shell", "approve": "shell"}, set()),
    ],
)
def test_a_limited_token_is_offered_only_what_it_may_change(site, world, options, offered):
    job, browser = world.add(**options), site.browser(site.access.create("limited", "schedule")[1])
    page = read(browser.get(url := f"/jobs/{job.id}/edit"))
    assert filled(page).keys() & {"prompt", "deliver", "command", "env", "tenant"} == offered
    assert len(page.select("[name=action]")) == 1
    assert "Saved." in browser.post(url, data=filled(page) | {"name": "new"}).text
    assert "Clone" not in browser.get(f"/jobs/{job.id}").text


def test_a_token_for_listed_functions_gets_a_form_for_those(site, world):
    browser = site.browser(site.access.create("app", "admin", "acme", ["reports:*"])[1])
    form = filled(read(browser.get("/jobs/new")))
    assert (form["action"], form.keys() & {"prompt", "tenant", "priority"}) == ("call", {"priority"})
    refused = browser.post("/jobs/new", data=form | {"call": "os:system", "schedule": "soon"})
    assert set(errors(refused)) == {"call", "schedule"}
    browser.post("/jobs/new", data=form | {"call": "reports:build", "schedule": "daily"})
    assert [(job.call, job.tenant) for job in world.client.jobs()] == [("reports:build", "acme")]


def test_the_owner_sets_changes_and_removes_limits(site, world):
    browser = site.browser()
    page = read(browser.get("/limits/edit?kind=group"))
    assert set(
        errors(browser.post("/limits/edit?kind=group", data={"concurrency": "x", "rate": "fast"}))
    ) == {
        "name",
        "concurrency",
        "rate",
    }
    press(browser, page, "Save", name="api/v2", concurrency="2", rate="10/s")
    page = read(browser.get(read(browser.get("/limits")).find("a", string="Edit")["href"]))
    press(browser, page, "Save", concurrency="")
    assert [(each.name, each.concurrency, each.rate) for each in world.client.groups()] == [
        ("api/v2", None, "10/s")
    ]
    press(browser, page, "Remove its limits")
    assert world.client.groups() == []

    press(browser, read(browser.get("/limits/edit?kind=tenant")), "Save", name="acme", min_interval="5m")
    press(browser, read(browser.get("/limits/edit?kind=tenant&name=acme")), "Save", daily_budget="2.5")
    acme = world.client.tenants()[1]
    assert (acme.min_interval.seconds, acme.daily_budget) == (300, 2.5)


def test_an_empty_form_for_a_new_tenant_lifts_no_limit(site, world):
    world.client.set_tenant("acme", max_jobs=3)
    assert site.browser().post("/limits/edit?kind=tenant", data={"name": "acme"}).status_code == 400
    assert world.client.tenants()[-1].max_jobs == 3


def test_a_time_typed_beside_resume_is_not_ignored(site, world):
    job = world.add(paused=True)
    site.browser().post("/jobs/resume", data={f"job-{job.id}": "on", "until": "2h"})
    assert world.client.job(job.id).state == "paused"
