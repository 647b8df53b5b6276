import json
import re
import subprocess
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.programs import find_promtool

RULES = Path(__file__).parents[2] / "examples" / "prometheus" / "alerts.yml"
DASHBOARD = RULES.parents[1] / "grafana" / "dashboard.json"


def scraped(site, caller=None):
    families = text_string_to_metric_families((caller or site.admin).get("/metrics").text)
    return {
        " ".join([each.name.removeprefix("matins_"), *each.labels.values()]): each.value
        for family in families
        for each in family.samples
    }


def test_the_metrics_follow_the_store(site, world):
    world.add("every 1m", deliver="ops", retries=1)
    world.tick("62s")
    claimed = world.claim()
    world.store.memory.charge(claimed.lease, claimed.run.job_id, 1, (100, 20), 0.5)
    world.advance("7s")
    world.finish(claimed, "error")
    world.tick("10s")
    world.finish(world.claim(), "error")
    world.attempts("transient")
    world.client.redeliver(world.entries()[0].id)
    world.attempts("permanent")
    world.client.run(world.add("manual", pool="gpu"))
    world.advance("30s")
    expected = {
        "runs_total error": 1,
        "runs_total ok": 0,
        "run_retries_total failed": 1,
        "run_lateness_seconds_bucket 1.0": 0,
        "run_lateness_seconds_bucket 5.0": 1,
        "run_lateness_seconds_sum": 2,
        "run_duration_seconds_count": 2,
        "run_duration_seconds_sum": 7,
        "sends_total transient": 1,
        "send_retries_total": 1,
        "dead_entries": 1,
        "failing_jobs": 1,
        "model_tokens_total input": 100,
        "model_cost_dollars_total": 0.5,
        "queue_depth runs.gpu": 1,
        "queue_age_seconds runs.gpu": 30,
        "live_roles beat": 0,
    }
    assert expected.items() <= scraped(site).items()


def test_jitter_is_not_lateness(site, world):
    world.add("every 1h", jitter="59m")
    world.now = world.store.fleet.next_due()
    world.tick()
    assert (world.claim().run.lateness, scraped(site)["run_lateness_seconds_sum"]) == (0, 0)


def test_labels_stay_few_however_many_pools_there_are(site, world):
    for job in world.client.add_many(
        [{"schedule": "manual", "command": "true", "pool": f"p{n}"} for n in range(60)]
    ):
        world.client.run(job)
    depths = [value for name, value in scraped(site).items() if name.startswith("queue_depth")]
    assert (len(depths), sum(depths)) == (51, 60)


@pytest.fixture
def limited(site, world):
    """A group and a tenant, each with one run under way and one waiting."""
    world.client.set_group("github", concurrency=1)
    world.client.set_tenant("acme", concurrency=1, daily_budget=5)
    for options in [{"concurrency_group": "github"}, {"tenant": "acme"}] * 2:
        world.client.run(world.add("manual", **options))
        world.claim()


def test_groups_and_tenants_have_figures_of_their_own(site, limited):
    expected = {
        **{f"group_{name} github": 1 for name in ("running", "waiting", "concurrency")},
        **{f"tenant_{name} acme": 1 for name in ("running", "waiting", "concurrency")},
        "tenant_jobs acme": 2,
        "tenant_daily_budget_dollars acme": 5,
        "tenant_running default": 1,
    }
    assert expected.items() <= scraped(site).items()


def test_a_tenants_token_gets_only_its_own_figures(site, limited):
    own = scraped(site, site.holding(site.access.create("theirs", "read", tenant="acme")[1]))
    assert {label for name in own if re.match("group_|tenant_", name) for label in name.split()[1:]} == {
        "acme"
    }
    assert (own["jobs"], own["running_runs"], own["tenant_waiting acme"]) == (2, 1, 1)


def test_only_the_busiest_groups_and_tenants_are_named(site, world, limited, monkeypatch):
    monkeypatch.setattr("matins.web.monitoring._MOST_NAMED", 3)
    for number in range(4):
        world.client.set_group(f"a{number}", concurrency=1)
        world.client.set_tenant(f"a{number}", concurrency=1)
    found = scraped(site)
    assert [sum(name.startswith(f"{kind}_waiting ") for name in found) for kind in ("group", "tenant")] == [
        3,
        3,
    ]
    assert {"group_waiting github", "tenant_waiting acme"} <= found.keys()


@pytest.mark.parametrize("example", [RULES, DASHBOARD], ids=["rules", "dashboard"])
def test_the_examples_name_only_metrics_that_exist(site, limited, example):
    assert set(re.findall(r"matins_(\w+)", example.read_text())) <= {
        name.split()[0] for name in scraped(site)
    }


@pytest.mark.slow
def test_promtool_parses_every_query_of_the_dashboard(tmp_path):
    panels = json.loads(DASHBOARD.read_text().replace("$__rate_interval", "5m"))["panels"]
    queries = [target["expr"] for panel in panels if panel["type"] != "row" for target in panel["targets"]]
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    subprocess.run([find_promtool(), "check", "rules", tmp_path / "rules.yml"], check=True)


@pytest.mark.slow
def test_promtool_accepts_the_metrics_and_the_rules_fire_when_they_should(site, limited):
    promtool = find_promtool()
    assert promtool, "promtool is missing. Install it with `make programs`."
    subprocess.run([promtool, "check", "metrics"], input=site.admin.get("/metrics").content, check=True)
    subprocess.run([promtool, "check", "rules", RULES], check=True)
    subprocess.run([promtool, "test", "rules", Path(__file__).with_name("alerts.test.yml")], check=True)
