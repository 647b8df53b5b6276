import json
from concurrent.futures import ThreadPoolExecutor

import pytest

JOB = {"schedule": "every 5m", "command": "echo hello"}


def pages(http, url):
    while url:
        response = http.get(url)
        assert response.status_code == 200, response.text
        yield response.json()
        url = response.links.get("next", {}).get("url")


def every(http, url):
    return [each for page in pages(http, url) for each in page]


def events(response):
    lines = (line.partition(": ")[2] for line in response.iter_lines() if line and line != ":")
    return ((name, json.loads(next(lines))) for name in lines)


def test_a_jobs_life(site, world):
    http = site.admin
    made = http.post("/api/v1/jobs", json=JOB | {"name": "Disk", "tz": "Asia/Tokyo", "deliver": "ops"})
    job = made.json()
    assert (made.status_code, job["timezone"], job["deliver"]) == (201, "Asia/Tokyo", ["ops"])
    assert http.get(made.headers["location"]).json() == job
    assert http.patch("/api/v1/jobs/disk", json={"repeat": 3, "name": "disk"}).json()["repeat"]["times"] == 3
    assert http.patch("/api/v1/jobs/disk", json={"repeat": None}).json()["repeat"]["times"] is None
    assert [http.post(f"/api/v1/jobs/disk/{verb}").json()["state"] for verb in ("pause", "resume")] == [
        "paused",
        "scheduled",
    ]

    run = http.post("/api/v1/jobs/disk/run").json()
    world.work()
    assert http.get(f"/api/v1/runs/{run['id']}?wait=5").json()["state"] == "ok"
    assert http.get(f"/api/v1/runs/{run['id']}/output").json()["output"] == "hello\n"
    assert http.post(f"/api/v1/runs/{run['id']}/cancel").status_code == 409

    world.attempts("transient")
    [entry] = http.get(f"/api/v1/runs/{run['id']}/deliveries").json()
    assert (entry["state"], entry["rungs_left"]) == ("retrying", ["5m", "15m", "30m"])
    http.post(f"/api/v1/deliveries/{entry['id']}/redeliver")
    world.attempts("permanent")
    assert [each["id"] for each in every(http, "/api/v1/deliveries?state=dead")] == [entry["id"]]
    assert http.post("/api/v1/deliveries/dead/redeliver").json() == {"count": 1}
    world.attempts("permanent")
    assert http.post(f"/api/v1/deliveries/{entry['id']}/discard").status_code == 204
    assert http.get(f"/api/v1/deliveries/{entry['id']}").status_code == 404

    filled = http.post(
        "/api/v1/jobs/disk/backfill", json={"from": "2027-01-03T00:00", "to": "2027-01-03T00:10"}
    )
    assert len(filled.json()) == 3
    assert http.post(f"/api/v1/runs/{filled.json()[2]['id']}/cancel").json()["state"] == "cancelled"
    assert (http.delete("/api/v1/jobs/disk").status_code, http.get("/api/v1/jobs/disk").status_code) == (
        204,
        404,
    )


def test_incidents_and_the_inbox(site, world):
    job = world.add(deliver="origin", origin="api_server:s1")
    world.result(job, state="error", error="It broke.")
    [incident], [letter] = (
        site.admin.get(f"/api/v1/{path}").json() for path in ("incidents", "inbox?origin=api_server:s1")
    )
    assert "It broke." in letter["content"]
    assert site.admin.get("/api/v1/inbox?origin=api_server:s2").json() == []
    assert site.admin.post(f"/api/v1/incidents/{incident['id']}/acknowledge").json()["acknowledged"]
    assert site.admin.post(f"/api/v1/inbox/{letter['id']}/acknowledge").status_code == 204
    assert site.admin.get("/api/v1/inbox").json() == []
    world.result(job)
    assert site.admin.get("/api/v1/incidents").json() == []


def test_paging_skips_and_repeats_nothing_while_others_write(site, world):
    jobs = world.client.add_many([JOB | {"name": f"Job [{n}]*", "paused": n % 3 == 0} for n in range(25)])
    reader = pages(site.admin, "/api/v1/jobs?limit=10")
    seen = next(reader)
    world.client.remove(jobs[0])
    jobs.append(world.add())
    assert [each["id"] for page in (seen, *reader) for each in page] == [job.id for job in jobs]
    assert len(every(site.admin, "/api/v1/jobs?limit=3&state=paused")) == 8
    assert sorted(each["name"] for each in every(site.admin, "/api/v1/jobs?limit=2&q=B [2")) == sorted(
        f"Job [{n}]*" for n in (2, 20, 21, 22, 23, 24)
    )
    assert [
        len(every(site.admin, f"/api/v1/jobs?q={q}")) for q in ("]*", "b*", jobs[4].id, "]*&state=paused")
    ] == [24, 0, 1, 8]


def test_a_search_misses_nothing_while_its_matches_are_removed(site, world):
    world.client.add_many([JOB | {"name": f"tmp {n}"} for n in range(30)])
    for page in pages(site.admin, "/api/v1/jobs?q=tmp&limit=10"):
        for job in page:
            world.client.remove(job["id"])
    assert world.client.jobs() == []


def test_a_rare_match_is_found_by_following_short_pages(site, world, monkeypatch):
    monkeypatch.setattr("matins.store.pages._REACH", 2)
    job = world.add()
    failed = world.result(job, state="error")
    for _ in range(20):
        world.result(job)
    found = list(pages(site.admin, f"/api/v1/runs?job={job.id}&state=error&limit=1"))
    assert (found[0], [run["id"] for page in found for run in page]) == ([], [failed.id])


def test_an_idempotency_key_makes_one_job_and_one_run(site, world):
    key, once = {"idempotency-key": "k1"}, JOB | {"schedule": "2027-01-04T00:01"}
    with ThreadPoolExecutor(6) as pool:
        made = list(pool.map(lambda _: site.admin.post("/api/v1/jobs", json=once, headers=key), range(6)))
    world.advance("2m")  # by now the same request would be refused
    made.append(site.admin.post("/api/v1/jobs", json=once, headers=key))
    [job] = world.client.jobs()
    assert {(each.status_code, each.json()["id"]) for each in made} == {(201, job.id)}
    assert site.admin.post("/api/v1/jobs", json=JOB, headers=key).status_code == 409
    assert site.scoped("admin").post("/api/v1/jobs", json=JOB, headers=key).json()["id"] != job.id
    assert (
        len({site.admin.post(f"/api/v1/jobs/{job.id}/run", headers=key).json()["id"] for _ in range(2)}) == 1
    )
    assert world.states(job) == ["queued"]


def test_a_stale_edit_is_refused_and_a_fire_makes_none_stale(site, world):
    url = f"/api/v1/jobs/{world.add().id}"
    read = {"if-match": site.admin.get(url).headers["etag"]}
    world.tick("1m")
    assert site.admin.patch(url, json={"name": "first"}, headers=read).status_code == 200
    assert site.admin.patch(url, json={"name": "second"}, headers=read).status_code == 412
    assert site.admin.delete(url, headers=read).status_code == 412
    assert site.admin.get(url).json()["name"] == "first"


def test_bad_input_names_its_field(site, world):
    wrong = {
        "schedule": "soon",
        "timezone": "IST",
        "deliver": ["telgram:1"],
        "timeout": 5,
        "repeat": 0,
        "after": "nobody",
        "paused": "maybe",
        "jitter": "1h",
        "env": {"no good": "swordfish"},
        "origin": "?",
        "name": "\ud800",
        "self": 1,
        "comand": None,
    }
    url = f"/api/v1/jobs/{world.add('every 5m').id}"
    for field, value in wrong.items():
        body = {"content": json.dumps(JOB | {field: value}), "headers": {"content-type": "application/json"}}
        for response in (site.admin.patch(url, **body), site.admin.post("/api/v1/jobs", **body)):
            said = response.json()
            assert (response.status_code, said["field"], said["error"].startswith(field)) == (
                400,
                field,
                True,
            )
            assert "swordfish" not in response.text
    for query, field in (
        ("limit=0", "limit"),
        ("cursor=x", "cursor"),
        ("state=asleep", "state"),
        ("status=paused", "status"),
    ):
        assert site.admin.get(f"/api/v1/jobs?{query}").json()["field"] == field
    assert site.admin.post("/api/v1/jobs", content="[").json()["field"] == "body"
    assert len(world.client.jobs()) == 1


def test_an_event_fires_its_job_with_the_payload_as_data(site, world):
    job, other = world.add("manual", command='cat; cat "$MATINS_INPUT_FILE"'), world.add()
    assert site.admin.post(f"/api/v1/jobs/{job.id}/trigger").status_code == 401
    old, trigger = (site.admin.post(f"/api/v1/jobs/{job.id}/trigger-secret").json() for _ in range(2))
    sender, payload = site.holding(trigger["secret"]), "$(touch owned) `id`\n"
    fired = [
        sender.post(trigger["path"], content=payload, headers={"idempotency-key": "e1"}) for _ in range(2)
    ]
    world.work()
    [run] = world.client.runs(job)
    assert [(each.status_code, each.json()["id"]) for each in fired] == [(202, run.id)] * 2
    assert (run.trigger, world.client.output(run).output) == ("event", payload * 2)
    assert trigger["secret"] not in str(world.dump())

    assert site.stranger.post(trigger["path"], params={"secret": trigger["secret"]}).status_code == 202
    refused = [
        site.holding(old["secret"]).post(old["path"]),
        sender.post(f"/api/v1/jobs/{other.id}/trigger"),
        sender.get("/api/v1/jobs"),
    ]
    assert [each.status_code for each in refused] == [401] * 3
    world.client.pause(job)
    assert sender.post(trigger["path"]).status_code == 409
    site.admin.delete(f"/api/v1/jobs/{job.id}/trigger-secret")
    assert sender.post(trigger["path"]).status_code == 401


def test_an_agent_is_shown_the_payload_as_material(serve, world, model_server):
    site = serve(agent=model_server.settings())
    id, secret = site.access.new_trigger(world.add("manual", prompt="Sum it up").id)
    site.holding(secret).post(f"/api/v1/jobs/{id}/trigger", json={"ref": "main"})
    world.work()
    assert 'event that fired this run\n\n{"ref":"main"}' in model_server.told


@pytest.mark.parametrize("overlap", ["skip", "allow"])
def test_events_cannot_fill_the_store(site, world, monkeypatch, overlap):
    monkeypatch.setattr("matins.store.runs._MOST_EVENTS", 2)
    id, secret = site.access.new_trigger(world.add("manual", overlap=overlap).id)
    sender = site.holding(secret)
    assert [sender.post(f"/api/v1/jobs/{id}/trigger").status_code for _ in range(3)] == [202, 202, 429]
    world.work()
    assert sender.post(f"/api/v1/jobs/{id}/trigger").status_code == 202


def test_live_events_tell_a_jobs_story_until_the_token_is_revoked(site, world):
    job, other = world.add(deliver="ops"), world.add()
    with site.scoped("read").stream("GET", f"/api/v1/events?job={job.id}") as response:
        heard = events(response)
        assert next(heard) == ("ready", {})
        world.result(other)
        world.result(job, state="error")
        world.attempts("sent")
        world.client.pause(job)
        site.access.revoke(site.access.tokens()[0].id)
        assert [f"{name} {data['state']}" for name, data in heard] == [
            *(
                "run queued",
                "run running",
                "incident open",
                "delivery pending",
                "run error",
                "delivery delivered",
                "job paused",
            )
        ]


def test_following_a_run_gives_its_output_as_it_comes(site, world):
    run = world.client.run(world.add())
    claimed = world.claim()
    world.store.runs.append_output(claimed.lease, [(0, b"one\n")], [])
    with site.admin.stream("GET", f"/api/v1/runs/{run.id}/follow") as response:
        heard = events(response)
        assert next(heard)[1]["output"] == "one\n"
        world.finish(claimed, output="one\ntwo\n")
        assert [(name, data.get("output") or data["state"]) for name, data in heard] == [
            ("output", "two\n"),
            ("end", "ok"),
        ]


@pytest.mark.parametrize(("action", "status"), [("pause", 200), ("run", 202)])
@pytest.mark.parametrize("body", [{"content": "{}"}, {"data": {"why": "deploy"}}, {"json": []}])
def test_pause_and_run_take_a_body_that_says_nothing_to_them(site, world, action, status, body):
    assert site.admin.post(f"/api/v1/jobs/{world.add().id}/{action}", **body).status_code == status


def test_a_trial_that_is_not_sent_as_json_never_becomes_a_real_run(site, world):
    url = f"/api/v1/jobs/{world.add().id}/run"
    assert site.admin.post(url, content='{"trial": true}').json()["trial"]
    assert site.admin.post(url, data={"trial": "true"}).status_code == 400
