"""A tenant's token, on every route: it sees and touches its own records, and no other's."""

import json
import re
from itertools import product
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts

from matins.web.app import create_app
from tests.web.test_scopes import LISTED

HOOK = "webhook:http://127.0.0.1:9/hook"
STREAMS = {"/api/v1/events"}  # it never ends, and has a test of its own


def fill(world, tenant, word):
    """One record of each kind, all of which say `word`."""
    client = world.client
    job = world.add("@yearly", name=f"{word}-job", tenant=tenant, tags=["all", word], deliver=[HOOK + word])
    client.run(job)
    attempt = world.claim()
    (attempt.files.make_folder() / f"{word}.txt").write_text(word)
    world.finish(attempt, output=word)
    failed = world.result(job, word, state="error", error=word)
    closed = world.add("@yearly", name=f"{word}-closed", tenant=tenant)
    world.result(closed, word, state="error", error=word)
    world.result(closed, word)
    question = world.ask(world.add("@yearly", name=f"{word}-asks", tenant=tenant), word)
    client.run(world.add("manual", name=f"{word}-queued", tenant=tenant, pool=f"{word}-pool"))
    world.attempts("permanent")
    gone = world.add("manual", name=f"{word}-gone", tenant=tenant)
    client.remove(gone)
    own = client.within(tenant or "default")
    return SimpleNamespace(
        job=[job.id, job.name, f"{tenant}/{job.name}", gone.id, gone.name],
        run_id=[attempt.run.id, failed.id, question.run_id],
        entry_id=[own.deliveries(state="dead")[0].id, own.inbox()[0].id],
        incident_id=[own.incidents()[0].id],
        question_id=[question.id],
        name=[f"{word}.txt"],
        ids=[each.id for each in (*own.jobs(), *own.runs(), *own.deliveries(), *own.incidents(), question)],
    )


@pytest.fixture
def tenants(site, world):
    return {
        word: fill(world, tenant, word)
        for tenant, word in (("zeta", "zebra"), (None, "otter"), ("acme", "apple"))
    }


def holder(site, scope="admin", tenant="acme", **more):
    secret = site.access.create(f"token {len(site.access.tokens())}", scope, tenant, **more)[1]
    return site.holding(secret)


def requests(world, records):
    """Every route that takes a token, with each of these records in its path, its filters and its body."""
    open_routes = {each.strip() for each in LISTED["none"].split(",")}
    for route in iter_route_contexts(create_app(world.client, world.settings.web)._app.routes):
        names = re.findall(r"{(\w+)[^}]*}", route.path)
        for method in route.methods or ["GET"]:
            if f"{method} {re.sub(r'{.*?}', '*', route.path)}" in open_routes or route.path in STREAMS:
                continue
            for values in product(*(getattr(records, "job" if name == "job_id" else name) for name in names)):
                if not any("/" in value for value in values):
                    typed = iter(values)
                    yield method, re.sub(r"{.*?}", lambda _, typed=typed: next(typed), route.path), values


def owners_view(world, tenant):
    client = world.client.within(tenant)
    kinds = (
        client.jobs(),
        client.runs(),
        client.deliveries(),
        client.incidents(all=True),
        client.questions(all=True),
    )
    return kinds, client.audit(), client.tenants()[0].model_dump(exclude={"jobs", "running"})


@pytest.mark.parametrize(("tenant", "word"), [("zeta", "zebra"), ("default", "otter")])
def test_no_route_shows_or_changes_anothers_record(site, world, tenants, tenant, word):
    http, theirs, before = holder(site), tenants[word], owners_view(world, tenant)
    for method, path, named in sorted(requests(world, theirs), key=lambda each: each[0] != "GET"):
        tries = [{}]
        if method == "GET" and not named:
            filters = [("tenant", tenant), ("tag", word), ("q", word), ("grep", word), ("all", "true")]
            filters += [("job", each) for each in theirs.job]
            filters += [("state", each) for each in ("failed", "failing", "closed", "all", "dead")]
            tries += [{"params": [each]} for each in filters]
        elif method != "GET":
            bodies = [
                {"jobs": theirs.job[:1]},
                {"tag": word},
                {"tenant": tenant},
                {"name": "x"},
                {"answer": "x"},
                {"text": "x"},
            ]
            tries += [{"json": body} for body in bodies] + [
                {"data": {"job": theirs.job[0], "answer": "x", "name": "x"}}
            ]
        for more in tries:
            response = http.request(method, path, **more)
            typed = [
                *named,
                *(value for _, value in more.get("params", [])),
                *more.get("json", {}).get("jobs", []),
            ]
            said = response.text
            for each in sorted([*typed, *more.get("data", {}).values()], key=len, reverse=True):
                said = said.replace(each, "").replace(
                    each.replace("/", "%2F"), ""
                )  # it may quote the request
            assert response.status_code < 500, (method, path, more)
            assert not [each for each in (word, *theirs.ids) if each in said], (method, path, more)
            if method == "GET" and named:
                assert response.status_code in (400, 404), path  # Hermes Agent's routes refuse a name
    assert owners_view(world, tenant) == before


def test_each_route_that_reads_gives_its_own_records(site, world, tenants):
    http, own = holder(site), tenants["apple"]
    own.job, own.run_id = own.job[:1], own.run_id[:1]
    refused = [
        path for method, path, _ in requests(world, own) if method == "GET" and http.get(path).is_error
    ]
    assert set(refused) <= {
        "/api/v1/groups",
        "/api/v1/next",
        f"/api/v1/jobs/{own.job[0]}/ping-url",
        "/workers",
        "/limits/edit",
    }
    for path in ("jobs", "runs", "deliveries", "inbox", "incidents", "questions", "stats", "audit"):
        assert "apple" in http.get(f"/api/v1/{path}").text, path


def test_its_counts_metrics_and_status_are_its_own(site, tenants):
    http = holder(site, "read")
    status, everyones = http.get("/api/v1/status").json(), site.admin.get("/api/v1/status").json()
    assert {name: 3 * count for name, count in status["counts"].items()} == everyones["counts"]
    assert (status["queued"], status["roles"], status["store"]) == ({"apple-pool": 1}, [], "")
    assert 'matins_runs_total{state="error"} 2.0' in http.get("/metrics").text
    assert 'matins_runs_total{state="error"} 6.0' in site.admin.get("/metrics").text


def test_it_hears_only_its_own_events(site, world):
    with holder(site, "read").stream("GET", "/api/v1/events") as stream:
        lines = (line for line in stream.iter_lines() if line.startswith("data:"))
        next(lines)
        *_, own = (world.add(tenant=tenant) for tenant in ("zeta", None, "acme"))
        assert json.loads(next(lines)[5:])["id"] == own.id


def test_what_it_adds_is_its_own_and_names_do_not_cross(site, world):
    owners = world.add(name="nightly")
    body = {"schedule": "@daily", "prompt": "Hi", "name": "nightly", "priority": "high", "tags": ["x"]}
    made = {
        tenant: holder(site, "schedule", tenant)
        .post("/api/v1/jobs", json=body, headers={"idempotency-key": "k"})
        .json()
        for tenant in ("acme", "zeta")
    }
    assert [(each["tenant"], each["notices"] == made["acme"]["notices"]) for each in made.values()] == [
        ("acme", True),
        ("zeta", True),
    ]
    assert "also named" not in str(made)
    assert holder(site, "read", "zeta").get("/api/v1/jobs/nightly").json()["id"] == made["zeta"]["id"]
    assert (world.client.job("nightly").id, world.client.job("acme/nightly").id) == (
        owners.id,
        made["acme"]["id"],
    )
    for scope in ("schedule", "admin"):
        http = holder(site, scope)
        assert http.post("/api/v1/jobs", json=body | {"tenant": "zeta"}).status_code == 403
        assert http.patch("/api/v1/jobs/nightly", json={"tenant": "default"}).status_code == 403
        assert http.patch("/api/v1/jobs/nightly", json={"tenant": None}).json()["tenant"] == "acme"


@pytest.mark.parametrize("option", ["after", "after_done", "after_failure", "context_from"])
def test_it_cannot_follow_or_read_anothers_job(site, world, option):
    for other in (world.add(name="secret"), world.add(name="hidden", tenant="zeta")):
        for typed in (other.id, other.name):
            body = {"schedule": "@daily", "prompt": "Hi", option: typed}
            response = holder(site).post("/api/v1/jobs", json=body)
            assert (response.status_code, "There is no job" in response.text) == (400, True)


def test_it_cannot_change_a_limit_not_even_its_own(site, world):
    world.client.set_tenant("acme", max_jobs=1)
    http = holder(site)
    for path in ("tenants/acme", "groups/api"):
        assert http.patch(f"/api/v1/{path}", json={"concurrency": 9}).status_code == 403
        assert http.delete(f"/api/v1/{path}").status_code == 403
        assert site.admin.patch(f"/api/v1/{path}", json={"concurrency": 9}).json()["concurrency"] == 9
    assert [(each["name"], each["max_jobs"]) for each in http.get("/api/v1/tenants").json()] == [("acme", 1)]


def test_a_pauses_end_may_be_in_the_body(site, world):
    one, other = world.add(), world.add()
    site.admin.post(f"/api/v1/jobs/{one.id}/pause", json={"until": "1h"})
    site.admin.post("/api/v1/jobs/pause", json={"jobs": [other.id], "until": "2h"})
    assert [job.paused_until.hour for job in world.client.jobs()] == [1, 2]


def test_all_means_all_of_its_own(site, world):
    jobs = [world.add(tenant=tenant) for tenant in ("acme", "zeta", None)]
    assert holder(site, "schedule").post("/api/v1/jobs/pause?until=1h", json={"all": True}).json()["ids"] == [
        jobs[0].id
    ]
    assert holder(site, "schedule").post("/api/v1/jobs/remove", json={"all": True}).json()["count"] == 1
    assert [job.state for job in world.client.jobs()] == ["scheduled", "scheduled"]


@pytest.fixture
def calling(site, tmp_path):
    (tmp_path / "reports.py").write_text("from subprocess import run\ndef build(n=0):\n    return n + 1\n")
    return lambda scope="schedule", tenant="acme": holder(
        site, scope, tenant, allow_call=["reports:*"], workdir=str(tmp_path)
    )


def test_it_may_schedule_and_call_the_listed_functions(world, calling):
    http = calling()
    job = http.post(
        "/api/v1/jobs", json={"schedule": "@daily", "call": "reports:build", "args": {"n": 1}}
    ).json()
    runs = [
        http.post(f"/api/v1/jobs/{job['id']}/run").json(),
        http.post(f"/api/v1/jobs/{job['id']}/run", json={"args": {"n": 5}}).json(),
        *(
            each.post(
                "/api/v1/calls", json={"function": "reports:build"}, headers={"idempotency-key": "k"}
            ).json()
            for each in (http, calling(tenant="zeta"), http)
        ),
    ]
    world.work()
    assert [world.client.output(run["id"]).output for run in runs] == ["2", "6", "1", "1", "1"]
    assert runs[2]["id"] == runs[4]["id"] != runs[3]["id"]


@pytest.mark.parametrize("scope", ["schedule", "admin"])
def test_it_may_schedule_nothing_else(world, calling, scope):
    http, owners = calling(scope), world.add(call="os:system", tenant="acme")
    refused = [
        {"call": each} for each in ("os:system", "reports:run.__call__", "reports:_hidden", "reports.x:build")
    ]
    refused += [{"command": "id"}, {"prompt": "Hi"}]
    refused += [
        {"call": "reports:build", name: value}
        for name, value in (("env", {"A": "1"}), ("workdir", "/"), ("inline", True))
    ]
    for options in refused:
        assert http.post("/api/v1/jobs", json={"schedule": "@daily", **options}).status_code == 403
        function = options.pop("call", "reports:build")
        assert http.post("/api/v1/calls", json={"function": function, "options": options}).status_code in (
            400,
            403,
        )
    assert http.patch(f"/api/v1/jobs/{owners.id}", json={"args": {"command": "id"}}).status_code == 403
    assert http.patch(f"/api/v1/jobs/{owners.id}", json={"call": "reports:build"}).status_code == 403
    assert http.post(f"/api/v1/jobs/{owners.id}/run", json={"args": {"command": "id"}}).status_code == 403
    assert http.post(f"/api/v1/jobs/{owners.id}/trigger-secret").status_code == 403
    assert (world.client.jobs(), world.client.runs()) == ([world.client.job(owners.id)], [])


def test_a_pattern_does_not_cover_what_the_module_only_imports(world, calling, tmp_path):
    body = {"function": "reports:run", "args": {"args": ["touch", str(tmp_path / "proof")]}}
    run = calling().post("/api/v1/calls", json=body).json()
    world.work()
    assert "is not defined in reports" in world.client.get_run(run["id"]).error
    assert not (tmp_path / "proof").exists()


def test_a_token_with_no_list_may_call_nothing(site):
    assert holder(site, "schedule").post("/api/v1/calls", json={"function": "json:dumps"}).status_code == 403


@pytest.mark.parametrize("action", ["pause", "resume", "remove"])
def test_an_empty_list_of_jobs_does_not_mean_all_of_a_tenants(site, world, action):
    world.add(tenant="acme")
    url = f"/api/v1/jobs/{action}"
    assert site.admin.post(url, json={"jobs": [], "tenant": "acme"}).json()["field"] == "jobs"
    assert site.admin.post(url, json={"tenant": "acme"}).json()["count"] == 1
