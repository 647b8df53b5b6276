URL = "/api/jobs"
JOB = {"name": "brief", "schedule": "0 8 * * 1-5", "prompt": "Hello"}
# The keys of a record that hermes-agent 0.19.0 writes.
KEYS = """id name prompt skills skill model provider provider_snapshot model_snapshot base_url script no_agent
context_from schedule schedule_display repeat enabled state paused_at paused_reason created_at next_run_at
last_run_at last_status last_error last_delivery_error deliver origin enabled_toolsets workdir latest_execution"""


def test_a_jobs_life_in_hermes_shapes(site, world):
    http = site.admin
    made = http.post(URL, json=JOB | {"repeat": 2, "skills": ["arxiv"]})
    job = made.json()["job"]
    assert (made.status_code, set(KEYS.split()) - set(job)) == (200, set())
    assert job["schedule"] == {"kind": "cron", "expr": "0 8 * * 1-5", "display": "0 8 * * 1-5"}
    assert (job["deliver"], job["skill"], job["repeat"]) == ("local", "arxiv", {"times": 2, "completed": 0})

    url = f"{URL}/{job['id']}"
    assert (
        http.patch(url, json={"schedule": "every 2h", "deliver": "ops,local"}).json()["job"]["schedule"][
            "minutes"
        ]
        == 120
    )
    assert http.patch(url, json={"enabled": False}).json()["job"]["state"] == "paused"
    assert [len(http.get(URL + query).json()["jobs"]) for query in ("", "?include_disabled=true")] == [0, 1]
    assert [http.post(f"{url}/{verb}").json()["job"]["enabled"] for verb in ("resume", "pause")] == [
        True,
        False,
    ]
    assert http.post(f"{url}/run").json()["job"]["latest_execution"]["status"] == "claimed"
    world.finish(world.claim(), "timeout")
    job = http.get(url).json()["job"]
    assert (job["last_status"], job["latest_execution"]["status"]) == ("error", "failed")
    assert (http.delete(url).json(), http.get(url).status_code) == ({"ok": True}, 404)


def test_schedules_mean_what_they_do_there(site):
    def made(schedule):
        return site.admin.post(URL, json=JOB | {"schedule": schedule}).json()["job"]

    once = made("30m")
    assert (once["schedule"]["run_at"], once["repeat"]["times"]) == ("2027-01-04T00:30:00+00:00", 1)
    assert "one time" in once["notices"][0]
    assert made("0 9 * * * 30")["next_run_at"] == "2027-01-04T09:00:30+00:00"
    assert made("0 9 */2 * 1")["next_run_at"] == "2027-01-04T09:00:00+00:00", "a Monday, on an even day"


def test_a_record_can_be_sent_back_as_it_was_read(site, world):
    http = site.scoped("schedule")
    job = http.post(URL, json=JOB | {"schedule": "every 1h", "skills": []}).json()["job"]
    world.advance("10m")
    again = http.patch(f"{URL}/{job['id']}", json=job | {"name": "renamed"}).json()["job"]
    assert (again["name"], again["next_run_at"]) == ("renamed", job["next_run_at"])


def test_errors_in_hermes_shapes(site):
    assert site.stranger.get(URL).json()["error"]["code"] == "invalid_api_key"
    wrong = [
        {"name": ""},
        {"schedule": None},
        {"schedule": "soon"},
        {"repeat": 0},
        {"deliver": "nowhere"},
        {"prompt": 5},
    ]
    for change in wrong:
        response = site.admin.post(URL, json=JOB | change)
        assert (response.status_code, response.json()["error"].startswith(*change)) == (400, True)
    assert [site.admin.get(f"{URL}/{id}").status_code for id in ("brief", "a" * 12)] == [400, 404]
    job = site.admin.post(URL, json=JOB | {"script": "x.sh"}).json()["job"]
    assert (job["script"], "'script' means nothing" in job["notices"][0]) == (None, True)
    assert site.admin.patch(f"{URL}/{job['id']}", json={"colour": "red"}).status_code == 400


def test_the_whole_list_is_one_answer_however_many_pages_it_takes(site, world):
    assert site.admin.get(URL).json() == {"jobs": []}
    made = world.client.add_many(
        {"schedule": "@daily", "command": "true", "paused": n < 3} for n in range(1100)
    )
    assert [job["id"] for job in site.admin.get(URL).json()["jobs"]] == [job.id for job in made[3:]]


def test_the_list_masks_secrets(site, world):
    world.client.add(
        "@daily", prompt="Use API_TOKEN=swordfish", deliver="webhook:https://me:swordfish@example.org/hook"
    )
    said = site.admin.get(URL).text
    assert "example.org" in said
    assert "swordfish" not in said
