"""Work that runs elsewhere, and says so as it would to Healthchecks."""

import subprocess

import pytest

from matins import InputError

HOOK = "webhook:http://127.0.0.1:9/hook"


class Watched:
    def __init__(self, site, schedule="0 1 * * *", **options):
        self.world, self._http = site.world, site.stranger
        self.job = self.world.add(schedule, expect_ping=True, deliver=HOOK, **options)
        self.url = f"{site.url}/ping/{self.world.client.ping_url(self.job.id).rpartition('/')[2]}"

    def ping(self, signal="", method="GET", **request):
        answer = self._http.request(method, self.url + signal, **request)
        assert answer.status_code == 200, answer.text

    def heard(self, span="0s"):
        self.world.look(span)
        return self.world.attempts("sent")

    @property
    def states(self):
        return self.world.states(self.job)


@pytest.mark.parametrize(
    ("line", "state", "output"),
    [
        ("curl -fsS -m 10 --retry 5 -o /dev/null URL", "ok", ""),
        ("curl -fsS -I URL", "ok", ""),
        ("curl -fsS --retry 3 URL/fail", "error", ""),
        ("true; curl -fsS --retry 3 URL/$?", "ok", ""),
        ("(exit 7); curl -fsS --retry 3 URL/$?", "error", ""),
        ('curl -fsS -m 10 --retry 5 --data-raw "a=b & c" URL', "ok", "a=b & c"),
        ("printf 'caf\\351' | curl -fsS --data-binary @- URL/1", "error", "caf�"),
        ("curl -fsS URL/start?rid=7e3b && curl -fsS URL?rid=7e3b", "ok", ""),
        ("curl -fsS URL/start && curl -fsS -d 'so far' URL/log", "running", ""),
    ],
)
def test_healthchecks_curl_lines(site, world, line, state, output):
    watched = Watched(site)
    world.tick("1h")
    subprocess.run(line.replace("URL", watched.url), shell=True, check=True, capture_output=True)
    [run] = world.client.runs()
    assert (run.state, run.trigger, world.client.output(run.id).output) == (state, "schedule", output)


def test_a_late_ping_is_a_failed_run_and_then_a_recovery(site):
    watched = Watched(site)
    assert watched.heard("64m") == []
    assert "No ping came within 5m of Mon 2027-01-04 01:00:00 UTC" in watched.heard("1m")[0]
    watched.ping()
    assert "works again" in watched.heard()[0]
    assert watched.states == ["error", "ok"]


def test_a_ping_from_a_clock_that_is_ahead_counts(site):
    watched = Watched(site)
    watched.heard("59m")
    watched.ping()
    assert (watched.heard("2h"), watched.states) == ([], ["ok"])


def test_pings_that_keep_coming_hours_off_suggest_the_zone(site):
    watched = Watched(site)
    for _ in range(3):
        alerts = watched.heard("3h")
        watched.ping()
        watched.heard("21h")
    assert "at UTC-2" in alerts[0]


def test_grace_limits_the_start_and_the_timeout_the_work(site):
    watched = Watched(site, timeout="7h")
    watched.heard("1h")
    watched.ping("/start")
    assert watched.heard("6h") == []
    watched.ping()
    assert watched.heard("18h") == []
    assert "No ping came" in watched.heard("5m")[0]
    watched.heard("1435m")
    watched.ping("/start")
    assert "no ping told of its end" in watched.heard("7h")[0]
    assert watched.states == ["ok", "error", "timeout"]


@pytest.mark.parametrize("signals", [[""], ["/fail"], ["/start", "/0"], ["/start?rid=a", "?rid=a"]])
def test_repeated_pings_do_no_harm(site, signals):
    watched = Watched(site)
    watched.heard("1h")
    for signal in signals:
        for _ in range(3):
            watched.ping(signal, "POST", content="Done" * ("start" not in signal))
    assert (len(watched.states), len(watched.heard("2h"))) == (1, 1)


def test_runs_that_overlap_are_paired_by_their_ids(site):
    watched = Watched(site, "every 1m")
    for signal in ("/start?rid=a", "/start?rid=b", "/fail?rid=a"):
        watched.world.tick("1m")
        watched.ping(signal)
    assert watched.states == ["error", "running"]


def test_an_interval_counts_from_each_ping(site):
    watched = Watched(site, "every 1h")
    for span in ("20m", "63m", "63m", "57m"):
        assert watched.heard(span) == []
        watched.ping()
    assert len(watched.heard("65m")) == 1


@pytest.mark.parametrize("outage", ["62m", "3h"])
def test_matins_own_outage_is_not_blamed_on_the_work(site, world, outage):
    watched = Watched(site)
    world.outage(outage)
    assert "Matins was down" in watched.heard("5m")[0].splitlines()[0]
    assert watched.states == ["missed"]


def test_a_paused_job_expects_nothing(site, world):
    watched = Watched(site)
    world.client.pause(watched.job.id)
    assert watched.heard("3d") == []


def test_a_long_log_keeps_its_end(site, world):
    Watched(site).ping("/fail", "POST", content=b"x" * 3_000_000 + b"the end")
    output = world.client.output(world.client.run_or_latest(world.client.jobs()[0].id).id).output
    assert (output.endswith("the end"), len(output) < 101_000) == (True, True)


def test_a_job_can_follow_a_ping(site, world):
    watched = Watched(site)
    follower = world.client.add(after=watched.job.id, command="cat")
    watched.ping("", "POST", content="3 rows")
    world.work()
    assert world.client.output(world.client.runs(follower.id)[0].id).output == "3 rows"


def test_the_url_gives_no_other_power_and_only_an_admin_sees_it(site, world):
    watched = Watched(site)
    secret, path = watched.url.rpartition("/")[2], f"/api/v1/jobs/{watched.job.id}"
    assert site.holding(secret).get("/api/v1/jobs").status_code == 401
    assert site.stranger.get(watched.url).text == "OK"
    assert site.stranger.get(f"{watched.url}/256").status_code == 400
    assert secret in site.admin.get(f"{path}/ping-url").json()["url"]
    assert secret in site.browser().get(f"/jobs/{watched.job.id}").text
    token = site.access.create("planner", "schedule")[1]
    assert (
        secret
        not in site.holding(token).get(path).text + site.browser(token).get(f"/jobs/{watched.job.id}").text
    )


def test_a_url_ends_with_its_renewal_or_its_job(site, world):
    watched = Watched(site)
    new = site.admin.post(f"/api/v1/jobs/{watched.job.id}/ping-url").json()["url"].rpartition("/")[2]
    assert [site.stranger.get(url).status_code for url in (watched.url, f"/ping/{new}")] == [404, 200]
    world.client.remove(watched.job.id)
    assert site.stranger.get(f"/ping/{new}").status_code == 404


def test_nothing_but_a_ping_runs_it(site, world):
    job = Watched(site).job
    for start in (world.client.run, site.access.new_trigger):
        with pytest.raises(InputError, match="only expects pings"):
            start(job.id)


def test_the_form_makes_one_and_keeps_it(site, world):
    browser = site.browser()
    browser.post("/jobs/new", data={"action": "expect_ping", "schedule": "@daily", "grace": "1h", "key": "k"})
    [job] = world.client.jobs()
    browser.post(f"/jobs/{job.id}/edit", data={"action": "expect_ping", "name": "far"})
    job = world.client.job("far")
    assert (job.expect_ping, job.grace.total_seconds()) == (True, 3600)


def test_a_ping_that_comes_just_too_late_has_the_last_word(site, world):
    watched = Watched(site)
    world.tick("65m")
    watched.ping()
    watched.heard()
    assert (watched.states, world.client.incidents()) == (["error", "ok"], [])


def test_a_run_id_may_be_used_again(site):
    watched = Watched(site)
    for span, signal in (("1h", "/0"), ("20m", "/fail"), ("1420m", "/0")):
        watched.heard(span)
        watched.ping(f"{signal}?rid=a")
    assert watched.states == ["ok", "error", "ok"]


def test_a_repeated_success_does_not_end_a_run_that_crashed(site):
    watched = Watched(site, "*/10 * * * *")
    for span, signal in (("10m", "/start"), ("10m", "/start"), ("1m", ""), ("1s", "")):
        watched.heard(span)
        watched.ping(signal)
    assert watched.states == ["running", "ok"]


def test_an_interval_counts_from_the_end_of_long_work(site):
    watched = Watched(site, "every 1h")
    watched.ping("/start")
    watched.heard("20m")
    watched.ping()
    assert watched.heard("64m") == []


def test_pings_cannot_fill_the_store(serve, world):
    watched = Watched(serve(store={"max_undelivered": 5}))
    for number in range(20):
        watched.ping("", "POST", content=f"Result {number}")
    assert len([each for each in world.entries() if each.type == "run.finished"]) == 5
