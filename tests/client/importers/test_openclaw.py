import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from matins.core.model.time import MINUTE, rfc3339
from tests.support.world import START

ID = "0b0e7a52-1d3c-4f6b-9a21-5c8d7e90f1a2"
JOB = {
    "id": ID,
    "name": "Harbour",
    "enabled": True,
    "sessionTarget": "isolated",
    "wakeMode": "now",
    "schedule": {"kind": "cron", "expr": "0 9 * * *"},
    "payload": {"kind": "agentTurn", "message": "Any ships?"},
    "delivery": {"mode": "none"},
}


@pytest.fixture
def one(imported, world):
    def run(**changes):
        report = imported({"version": 1, "jobs": [JOB | changes]})
        return world.client.job(ID), " ".join(each.message for each in report.problems)

    return run


@pytest.mark.parametrize(
    ("changes", "first"),
    [
        (
            {"schedule": {"kind": "cron", "expr": "15 0 18 * * FRI", "tz": "Asia/Tokyo"}},
            "01-08T18:00:15+09:00",
        ),
        ({"schedule": {"kind": "at", "at": "2027-03-01T09:00"}}, "03-01T09:00:00+00:00"),
        (
            {"schedule": {"kind": "every", "everyMs": 45 * MINUTE, "anchorMs": START - 100 * MINUTE}},
            "01-04T00:35:00+00:00",
        ),
        (
            {"schedule": {"kind": "every", "everyMs": MINUTE, "anchorMs": START + 100 * MINUTE}},
            "01-04T01:40:00+00:00",
        ),
        (
            {"schedule": {"kind": "every", "everyMs": 60 * MINUTE}, "state": {"nextRunAtMs": START + MINUTE}},
            "01-04T00:01:00+00:00",
        ),
    ],
)
def test_it_fires_at_the_same_instants(one, changes, first):
    job, problems = one(**changes)
    assert (rfc3339(job.next_run_at), problems) == (f"2027-{first}", "")


@pytest.mark.parametrize(
    ("delivery", "target"),
    [
        (
            {"channel": "slack", "to": "channel:C0456789012", "threadId": "1700000000.000100"},
            "slack:C0456789012:1700000000.000100",
        ),
        ({"channel": "telegram", "to": "telegram:-100123:topic:88"}, "telegram:-100123:88"),
        ({"channel": "telegram", "to": "-100123", "threadId": 88}, "telegram:-100123:88"),
        ({"mode": "webhook", "to": "https://example.org/hook"}, "webhook:https://example.org/hook"),
    ],
)
def test_targets(one, delivery, target):
    job, _ = one(delivery={"mode": "announce"} | delivery)
    assert (job.deliver, job.state) == ([target], "scheduled")


def test_pins_and_old_delivery_fields(one):
    old = {
        "model": "anthropic/big",
        "thinking": "off",
        "timeoutSeconds": 90,
        "deliver": True,
        "channel": "telegram",
        "to": "555",
    }
    job, problems = one(payload=JOB["payload"] | old, delivery=None, enabled=False, agentId="ops")
    assert (job.model, job.reasoning_effort, job.timeout.seconds, job.deliver, job.state) == (
        "anthropic:big",
        "none",
        90,
        ["telegram:555"],
        "paused",
    )
    assert "agentId" in problems


def test_a_users_id_is_never_taken_for_a_channels(one):
    job, problems = one(delivery={"mode": "announce", "channel": "discord", "to": "user:100200300400500600"})
    assert (job.state, "is not a target" in problems) == ("paused", True)


def test_a_commands_words_stay_words(one, world, tmp_path):
    job, _ = one(payload={"kind": "command", "argv": ["printf", "%s|", "a b", "$HOME"], "cwd": str(tmp_path)})
    assert world.run(job)[1].output == "a b|$HOME|"


_ODD = st.sampled_from([None, True, -1, 1e400, 10**30, "", "\0", "\ud800", "(", [], [None], {"a": {}}])


def _spoiled(base, names):
    return st.builds(
        lambda one, odd: one | odd,
        st.sampled_from(base),
        st.dictionaries(st.sampled_from(names.split()), _ODD, max_size=2),
    )


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    _spoiled(
        [JOB["schedule"], {"kind": "at"}, {"kind": "every", "everyMs": 5000}],
        "tz at everyMs anchorMs staggerMs expr",
    ),
    _spoiled(
        [JOB["payload"], {"kind": "command", "argv": ["true"]}],
        "message model thinking timeoutSeconds argv cwd env to",
    ),
    _spoiled([{"mode": "announce", "channel": "telegram", "to": "5"}], "mode channel to threadId"),
)
def test_any_record_is_a_job_or_a_problem(imported, schedule, payload, delivery):
    report = imported([JOB | {"schedule": schedule, "payload": payload, "delivery": delivery}], dry=True)
    assert len(report.imported) + sum("Not imported" in each.message for each in report.problems) == 1


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({"payload": {"kind": "command", "argv": ["true"]}, "delivery": None}, {"deliver": ["home"]}),
        ({"payload": JOB["payload"] | {"deliver": False}, "delivery": None}, {"deliver": ["local"]}),
        ({"payload": JOB["payload"] | {"toolsAllow": []}}, {"toolsets": ["none"]}),
        ({"payload": JOB["payload"] | {"toolsAllow": ["read", "web_fetch"]}}, {"toolsets": ["web"]}),
        ({"payload": JOB["payload"] | {"timeoutSeconds": 0}}, {"timeout": "30d"}),
        (
            {"payload": {"kind": "command", "argv": ["cat"], "input": "a b"}},
            {"command": "printf %s 'a b' | cat"},
        ),
        (
            {"delivery": {"channel": "telegram", "to": "5", "failureDestination": {"to": "6"}}},
            {"deliver": ["telegram:5"], "failure_target": ["telegram:6"]},
        ),
        ({"schedule": {"kind": "cron", "cron": "0 8 * * *"}}, {"schedule": "0 8 * * *"}),
        ({"schedule": "30 0 8 * * *"}, {"schedule": "0 8 * * * 30s"}),
        ({"schedule": "@every 5m"}, {"schedule": "every 5m"}),
    ],
)
def test_what_is_carried_over(one, changes, options):
    assert one(**changes)[0].model_dump(mode="json", include=set(options)) == options


def test_every_unused_key_is_named(one):
    _, problems = one(
        schedule=JOB["schedule"] | {"exact": False},
        payload=JOB["payload"] | {"fallbacks": [], "cwd": "/srv"},
        delivery={"mode": "none", "failureDestination": {"channel": "telegram", "to": "6", "accountId": 0}},
    )
    assert (
        "schedule.exact, payload.fallbacks, payload.cwd, delivery.failureDestination.accountId;" in problems
    )


def test_a_reminder_needs_no_model(one):
    job, notes = one(payload={"kind": "systemEvent", "text": "Reminder: pay $50"}, description="Rent")
    assert (job.message, job.prompt, job.description) == ("Reminder: pay $50", None, "Rent")
    assert "sent as it is" in notes


def test_searching_carries_over(one):
    assert one(payload=JOB["payload"] | {"toolsAllow": ["web_search"]})[0].toolsets == ["search"]
