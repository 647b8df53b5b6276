"""Files, figures, trials and chains, over the API and on the dashboard."""

from urllib.parse import urlsplit

import pytest

PAGE = 'cd "$MATINS_FILES"; echo "<script>1</script>" | tee "<b>.html" > a.svg; echo Made'


@pytest.fixture
def link(site, world, receiver):
    world.run(command=PAGE, deliver=receiver.target)
    world.deliver()
    return urlsplit(receiver.requests[0].json["data"]["files"][0]["url"]).path


def test_a_signed_link_opens_one_file_for_a_week(site, world, link):
    assert site.stranger.get(link).text == "<script>1</script>\n"
    for other in (
        link.replace("%3Cb%3E.html", "a.svg"),
        link.replace("-", "0-", 1),
        link.replace("-", "-é", 1),
    ):
        assert site.stranger.get(other).status_code == 404
    world.advance("8d")
    assert "expired" in site.stranger.get(link).text


def test_a_file_is_never_served_as_a_page(site, world, link):
    [run], browser = world.client.runs(), site.browser()
    paths = [
        f"{root}/runs/{run.id}/files/{name}" for root in ("", "/api/v1") for name in ("a.svg", "<b>.html")
    ]
    for path in [link, *paths]:
        headers = (site.admin if "/api/" in path else browser).get(path).raise_for_status().headers
        assert (headers["content-type"], headers["x-content-type-options"]) == (
            "application/octet-stream",
            "nosniff",
        )
        assert headers["content-disposition"].startswith("attachment;")
    page = browser.get(f"/runs/{run.id}").text
    assert ("&lt;b&gt;.html" in page, "<b>.html" in page) == (True, False)


def test_the_api_tries_a_job_with_an_input(site, world, receiver):
    job = world.add(command="cat", deliver=receiver.target)
    run = site.admin.post(f"/api/v1/jobs/{job.id}/run", json={"trial": True, "input": "rows"}).json()
    world.work()
    [unsent] = site.admin.get(f"/api/v1/runs/{run['id']}/output").json()["unsent"]
    assert unsent["content"].endswith("rows")
    assert "would" in site.browser().get(f"/runs/{run['id']}").text


def test_a_schedule_token_cannot_feed_a_command(site, world):
    job = world.add(command="sh")
    assert site.scoped("schedule").post(f"/api/v1/jobs/{job.id}/run", json={"input": "id"}).status_code == 403


@pytest.mark.parametrize(
    "options",
    [
        {"attach": ["*"]},
        {"env_file": "/x"},
        {"output_schema": "/x"},
        {"monitor_url": "http://127.0.0.1:9"},
        {"toolsets": ["history"]},
    ],
)
def test_nor_can_it_name_what_reads_files_or_other_jobs(serve, model_server, options):
    site = serve(agent=model_server.settings())
    job = {"schedule": "daily", "prompt": "Go", **options}
    assert site.scoped("schedule").post("/api/v1/jobs", json=job).status_code == 403


def test_figures_and_searches(site, world):
    job = world.add(name="disk")
    found, other = (world.result(job, text) for text in ("full", "fine"))
    assert [(each["job_id"], each["ok"]) for each in site.admin.get("/api/v1/stats").json()] == [(job.id, 2)]
    assert "<svg" in site.browser().get("/stats", params={"job": job.id}).text
    for http, path in ((site.admin, "/api/v1/runs"), (site.browser(), "/runs")):
        text = http.get(path, params={"grep": "FULL", "since": "1d"}).text
        assert (found.id in text, other.id in text) == (True, False)
        assert http.get(path, params={"since": "lately"}).status_code == 400


def test_a_jobs_page_draws_its_chain(site, world):
    ids = [world.add("manual", name=name).id for name in ("<a>", "b")]
    join = world.add(None, name="join", after=ids)
    ids.append(world.add(None, name="alarm", after_failure=join.id).id)
    page = site.browser().get(f"/jobs/{ids[1]}").text
    assert ([f"/jobs/{id}" in page for id in ids], "<a>" in page) == ([True] * 3, False)


def test_the_api_enqueues_a_call_once(site, world):
    call = {"function": "json:dumps", "args": {"obj": 1}, "delay": "1h", "options": {"retries": 1}}
    [id] = {
        site.admin.post("/api/v1/calls", json=call, headers={"idempotency-key": "a"}).json()["id"]
        for _ in "12"
    }
    browser = site.browser()
    assert all(each in browser.get(f"/runs/{id}").text for each in ("It starts", "obj&#34;: 1"))
    assert browser.get(f"/jobs/{world.client.get_run(id).job_id}").status_code == 200
    assert site.admin.post("/api/v1/calls", json=call | {"options": {"wait": True}}).status_code == 400


def test_the_form_makes_a_task_job(serve, world):
    site = serve(celery={"shop": {"broker_url": "redis://broker.invalid"}})
    typed = {"task": "a.b", "task_args": '[1, "x"]', "args": "n:=2", "task_options": "priority=3"}
    page = site.browser().post("/jobs/new", data={"schedule": "daily", "action": "task", **typed})
    [job] = world.client.jobs()
    assert (page.status_code, job.task_args, job.args, job.task_options) == (
        200,
        [1, "x"],
        {"n": 2},
        {"priority": 3},
    )
