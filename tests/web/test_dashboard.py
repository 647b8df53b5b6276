import re

import pytest

from matins.core.model.run import Session, TranscriptItem
from tests.support.pages import filled, press, read, texts
from tests.support.waiting import until

HOSTILE = '"><img src=x onerror=alert(1)>`<b>`{{7*7}}'


def test_every_page_shows_untrusted_text_as_text(site, world):
    job = world.add(
        name=HOSTILE, prompt=HOSTILE, env={"A": HOSTILE}, deliver=["ops", "origin"], origin=f"chat:{HOSTILE}"
    )
    session = Session(
        model=HOSTILE, transcript=[TranscriptItem(role="tool_result", text=HOSTILE, tool=HOSTILE)]
    )
    world.result(job, HOSTILE, state="error", error=HOSTILE, stderr=HOSTILE, session=session)
    world.settle(world.claim_entry(), "transient", HOSTILE)

    browser, seen, waiting = (
        site.browser(),
        set(),
        ["/", f"/jobs?q={HOSTILE}", f"/preview?schedule={HOSTILE}", f"/runs?job={HOSTILE}x"],
    )
    while waiting:
        if (url := waiting.pop()) not in seen:
            seen.add(url)
            response = browser.get(url)
            assert response.status_code == (404 if url.startswith('/runs?job="') else 200), url
            assert "default-src 'none'" in response.headers["content-security-policy"]
            page = read(response)
            assert not page.select("[onerror], [style], script:not([src^='/static/']), [src^='http']"), url
            waiting += [link["href"].partition("#")[0] for link in page.select("a[href^='/']")]
    assert {"/inbox", "/workers", "/incidents", "/audit", "/limits", f"/jobs/{job.id}/edit"} <= seen
    assert (
        read(browser.get(f"/runs/{world.client.runs()[0].id}")).select_one("#output").text.strip() == HOSTILE
    )


def test_the_first_page_says_what_is_wrong_and_a_click_mends_it(site, world):
    browser = site.browser()
    assert "No jobs yet" in browser.get("/").text
    world.result(world.add(name="disk", deliver="ops"), state="error", error="It broke.")
    world.attempts("permanent")
    page = read(browser.get("/"))
    assert [each.contents[0].strip() for each in page.select("h2")] == [
        "Open incidents",
        "Undelivered results",
        "In the way",
        "The past and coming 24 hours",
    ]
    assert (len(page.select(".timeline rect.bad")), len(page.select(".timeline rect.coming"))) == (1, 48)
    press(browser, press(browser, page, "Replay"), "Acknowledge")
    assert (world.entries()[0].state, world.client.incidents()[0].acknowledged) == ("pending", True)
    assert not read(site.browser(site.access.create("wall", "read")[1]).get("/")).select("main button")


def test_a_jobs_buttons(site, world):
    browser, job = site.browser(), world.add()
    page = press(browser, read(browser.get(f"/jobs/{job.id}")), "Pause")
    press(browser, press(browser, page, "Run now"), "Cancel")
    assert (world.client.job(job).state, world.states()) == ("paused", ["cancelled"])
    press(browser, press(browser, page, "Resume"), "Remove it")
    assert world.client.jobs() == []


def test_a_refused_form_keeps_what_was_typed_and_a_double_click_makes_one_job(site, world):
    browser = site.browser()
    form = filled(read(browser.get("/jobs/new"))) | {
        "schedule": "soon",
        "action": "command",
        "command": "a\r\nb",
        "prompt": "unused",
        "env": "A=1\r\nB",
    }
    refused = read(browser.post("/jobs/new", data=form))
    assert (refused.select_one("[aria-invalid]")["name"], filled(refused)) == ("schedule", form)
    for _ in range(2):
        browser.post("/jobs/new", data=form | {"schedule": "@daily"})
    [job] = world.client.jobs()
    assert (job.command, job.prompt, job.env) == ("a\nb", None, {"A": "1", "B": None})


def test_the_editor_changes_only_what_was_changed(site, world):
    secret = "webhook:https://example.org/hook?token=swordfish"
    job = world.add(
        "every 1h",
        call="a:b",
        args={"n": [1], "s": "x\ny"},
        env={"API_KEY": "swordfish"},
        deliver=secret,
        repeat=5,
        wrap_response=False,
        ladder="1m,2m",
    )
    before, browser, url = world.store.jobs.get(job.id).definition, site.browser(), f"/jobs/{job.id}/edit"
    opened = browser.get(url)
    assert "swordfish" not in opened.text
    world.advance("10m")
    form = filled(read(opened))
    browser.post(
        url,
        data=form | {"name": "named", "env": form["env"] + "\r\nB=2", "deliver": form["deliver"] + "\r\nops"},
    )
    changes = {"name": "named", "env": {"API_KEY": "swordfish", "B": "2"}, "deliver": [secret, "ops"]}
    assert world.store.jobs.get(job.id).definition == before.model_copy(update=changes)

    stale = browser.post(url, data=form | {"name": "late"})
    assert (stale.status_code, filled(read(stale))["name"], world.client.job(job).name) == (
        409,
        "late",
        "named",
    )


def test_a_jobs_page_plots_its_runs(site, world):
    job = world.add("every 1m")
    for seconds in (1, 4, 2):
        world.tick("1m")
        claimed = world.claim()
        world.store.memory.charge(claimed.lease, job.id, 1, (1, 1), seconds / 100)
        world.advance(f"{seconds}s")
        world.finish(claimed)
    plots = read(site.admin.get(f"/jobs/{job.id}")).select("figure")
    heights = {
        plot.b.text: [float(re.sub("%", "", bar["height"])) for bar in plot.select("rect")] for plot in plots
    }
    assert heights == {"Duration": [25, 100, 50], "Lateness": [2, 20, 100], "Cost": [25, 100, 50]}


def test_a_double_click_is_one_click(site, world):
    job, browser = world.add(deliver=["ops", "origin"]), site.browser()
    world.result(job)
    world.attempts("permanent")
    [dead] = world.client.deliveries(state="dead")
    assert [browser.post(f"/deliveries/{dead.id}/discard").status_code for _ in range(2)] == [200, 200]
    page = read(browser.get(f"/jobs/{job.id}"))
    for _ in range(2):
        press(browser, page, "Run now")
    assert world.states(job) == ["ok", "queued"]
    press(browser, read(browser.get(f"/jobs/{job.id}")), "Run now")
    assert len(world.states(job)) == 3

    form = filled(read(browser.get(url := f"/jobs/{job.id}/edit"))) | {"timeout": "60s"}
    assert ["Saved." in browser.post(url, data=form).text for _ in range(2)] == [True, True]
    assert browser.post(url, data=form | {"timeout": "2m"}).status_code == 409
    assert [browser.post(f"/jobs/{job.id}/remove").url.path for _ in range(2)] == ["/jobs", "/jobs"]


def test_saving_after_a_conflict_keeps_both_sides_changes(site, world):
    job, browser = world.add(name="old", retries=1), site.browser()
    form = filled(read(browser.get(url := f"/jobs/{job.id}/edit")))
    world.client.edit(job, command="date", retries=None, timeout="5m")
    refused = browser.post(url, data=form | {"name": "new"})
    assert refused.status_code == 409
    browser.post(url, data=filled(read(refused)))
    job = world.client.job(job.id)
    assert (job.name, job.command, job.retries, job.timeout.seconds) == ("new", "date", 0, 300)


def test_text_that_a_form_could_bend_survives_an_edit(site, world):
    options = {"prompt": "Go", "agent_command": "agent --system 'a\nb' {prompt}", "env": {"PAD": " x "}}
    job, browser = world.add(**options), site.browser()
    page = read(browser.get(url := f"/jobs/{job.id}/edit"))
    assert page.find(id="agent_command").name == "textarea"
    form = filled(page)
    browser.post(url, data=form | {"name": "named", "env": form["env"].replace("PAD", "PADDED")})
    job = world.client.job("named")
    assert (job.agent_command, job.env) == (options["agent_command"], {"PADDED": " x "})


@pytest.mark.slow
def test_a_running_agents_transcript_is_stored_as_it_grows_without_its_secrets(stack, model_server, tmp_path):
    stack.configure(**{f"agent__{name}": value for name, value in model_server.settings().items()})
    model_server.calls = [
        ("shell", {"command": f"until [ -e {tmp_path}/go ]; do sleep 0.1; done # swordfish-1"})
    ]
    stack.start("worker")
    job = stack.client.add("manual", prompt="Look", toolsets="shell", env={"API_KEY": "swordfish-1"})
    run = stack.client.run(job)
    so_far = until(lambda: (items := stack.client.output(run.id).transcript)[2:] and items)
    assert [each.role for each in so_far] == ["instructions", "prompt", "tool_call"]
    assert "swordfish" not in str(so_far)
    (tmp_path / "go").touch()
    assert stack.client.output(stack.client.wait(run.id).id).transcript[:3] == so_far


def test_an_agent_that_waits_for_approval_shows_its_transcript(serve, world, model_server):
    site = serve(agent=model_server.settings())
    model_server.calls = [("shell", {"command": "true"})]
    run, _ = world.run(prompt="Look", toolsets="shell", approve="shell")
    shown = texts(site.admin.get(f"/runs/{run.id}"), ".transcript summary")
    assert (run.state, shown) == ("waiting", ["Instructions", "Prompt", "Tool call shell"])


def test_the_preview_takes_a_zone_in_the_schedule_as_a_save_does(site):
    query = {"schedule": "daily at 9 Asia/Tokyo", "timezone": "UTC"}
    assert "09:00:00 JST" in site.browser().get("/preview", params=query).text
    assert "Name one zone" in site.browser().get("/preview", params=query | {"zone_typed": "1"}).text
