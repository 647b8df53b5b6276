import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from matins import InputError

# Written by hermes-agent 0.19.0 itself, in New York at the instant when the tests' clock starts.
WRITTEN = Path(__file__).parent / "files" / "hermes-0.19.0.json"
JOB = {"id": "0123456789ab", "name": "a", "prompt": "Go", "schedule": {"kind": "cron", "expr": "0 9 * * *"}}


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "hermes"
    for name, text in {
        "config.yaml": "timezone: America/New_York",
        "scripts/tide.sh": "echo high",
        "skills/work/lists/SKILL.md": "List it.",
        "cron/jobs.json": "",
    }.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    shutil.copy(WRITTEN, home / "cron" / "jobs.json")
    return home


def test_each_job_fires_when_hermes_itself_says_that_it_would(imported, world, home):
    report, records = imported(home, zone=None), json.loads(WRITTEN.read_text())["jobs"]
    jobs = world.client.jobs()
    assert [(job.id, job.name, job.next_run_at) for job in jobs] == [
        (each["id"], each["name"], datetime.fromisoformat(each["next_run_at"]) if each["enabled"] else None)
        for each in records
    ]
    assert [each.job for each in report.imported] == jobs
    arrivals, tide, _, lists, lamps, buoys = jobs
    assert {(job.timezone, job.on_lost) for job in jobs} == {("America/New_York", "report")}
    assert (arrivals.deliver, str(arrivals.origin), lamps.deliver, buoys.state) == (
        ["origin"],
        "telegram:555:42",
        ["origin"],
        "paused",
    )
    assert (lists.context_from, lists.skills, lists.toolsets) == (
        [arrivals.id],
        [str(home / "skills/work/lists")],
        ["web", "files"],
    )
    assert (lists.provider, lists.model, tide.repeat.times) == ("anthropic", "big", 4)
    assert [
        text in each.message
        for text, each in zip(("search", "browser", "step of 90"), report.problems, strict=True)
    ] == [True] * 3
    assert world.run(tide)[1].output == "high\n"
    assert (home / "cron" / "jobs.json").read_bytes() == WRITTEN.read_bytes()


def test_importing_fires_nothing_overdue_and_twice_makes_nothing_twice(imported, world, home):
    world.advance("60d 3m")
    assert len(imported(home, dry=True).imported) == 6
    assert world.dump() == {}
    report = imported(home, zone=None)
    world.tick()
    assert (world.states(), world.client.job("ferry").state) == ([], "completed")
    assert any("time has passed" in each.message for each in report.problems)
    assert (
        world.client.job("tide").next_run_at - datetime.fromisoformat("2027-01-04T00:00Z")
    ).total_seconds() % 420 == 0
    before = world.dump()
    assert (len(imported(home).already), world.dump()) == (6, before)


def test_what_is_missing_here_pauses_its_job_and_says_what_to_set(imported, world):
    needs = {
        "DISCORD_BOT_TOKEN": {"deliver": "discord:1234567890123456789"},
        "whatsapp": {"deliver": "origin", "origin": {"platform": "whatsapp", "chat_id": 15555550100}},
        "numeric ids": {"deliver": ["discord:#reports"]},
        "gone.py": {"script": "gone.py"},
        "skill gone": {"skill": "gone"},
        "OPENROUTER_API_KEY": {"provider": "openrouter", "model": "a/b"},
        "reasoning_effort was left out": {"reasoning_effort": "ultra"},
    }
    report = imported([JOB | {"id": None} | {"name": name} | each for name, each in needs.items()])
    assert [job.state for job in world.client.jobs()] == ["paused"] * len(needs)
    assert [fix in problem.message for fix, problem in zip(needs, report.problems, strict=True)] == [
        True
    ] * len(needs)


def test_a_guessed_zone_that_the_file_contradicts_is_not_trusted(imported, world, monkeypatch):
    monkeypatch.setattr("matins.client.importers.hermes.local_zone_name", lambda: "UTC")
    [problem] = imported([JOB | {"next_run_at": "2027-01-04T09:00:00+01:00"}], zone=None).problems
    assert ("--tz" in problem.message, world.client.jobs()[0].state) == (True, "paused")


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("\ufeff" + json.dumps({"jobs": [JOB]}), 1),
        (json.dumps([JOB]).replace("Go", "G\to\n"), 1),
        (json.dumps({"jobs": {"0123456789ab": {**JOB, "id": None}}}).replace('"id": null, ', ""), 1),
        (json.dumps([JOB]).replace('"id"', '"job_id"'), 1),
        ('{"jobs": null}', 0),
    ],
)
def test_shapes_found_in_the_wild(imported, text, count):
    report = imported(text)
    assert ([job.id for job, _ in report.imported], report.problems) == ([JOB["id"]] * count, [])


def test_repeat_counts_found_in_the_wild(imported, world):
    repeats = [3, *({"times": 3, "completed": each} for each in (None, "2", 1.0, float("inf"), -4, 3))]
    imported([JOB | {"id": None, "repeat": repeat} for repeat in repeats])
    jobs = world.client.jobs()
    assert [(job.repeat.times, job.repeat.completed) for job in jobs] == [
        (3, each) for each in (0, 0, 2, 1, 0, 0, 3)
    ]
    for _ in range(4):
        world.tick("1d")
        while claimed := world.claim():
            world.finish(claimed)
    assert [len(world.states(job)) for job in jobs] == [3, 3, 1, 2, 3, 3, 0]


def test_one_junk_record_costs_one_problem_and_no_other_job(imported):
    junk = [7, None, {}, JOB | {"schedule": {"kind": "cron", "expr": "61 * * * *"}}, JOB | {"prompt": None}]
    report = imported([*junk, JOB | {"id": "good-one"}, JOB | {"id": "good-one", "colour": "red"}])
    assert [each.where.partition(",")[0] for each in report.problems] == [
        f"job {n}" for n in (1, 2, 3, 4, 5, 7, 7)
    ]
    assert len({job.id for job, _ in report.imported}) == 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"jobs": [{"id": ', "cut short"),
        ('{"name": "x"}', "no list of jobs"),
        ("[" * 99_999, "too deep"),
        ('[[jobs]]\nname = "x"', "matins apply"),
    ],
    ids=range(4),
)
def test_an_unreadable_file_changes_nothing(imported, world, text, said):
    with pytest.raises(InputError, match=said):
        imported(text)
    assert world.dump() == {}


_ODD = st.sampled_from(
    [
        None,
        True,
        -1,
        1e400,
        10**30,
        "",
        " ",
        "\0",
        "\ud800",
        "x" * 5000,
        "~nobody/x",
        [],
        [None],
        [[1]],
        {"a": {}},
        "0001-01-01T00:00+23:00",
    ]
)
_FIELDS = [
    *json.loads(WRITTEN.read_text())["jobs"][0],
    "interpreter",
    "monitor_script",
    "monitor_url",
    "failure_deliver",
]
_SCHEDULES = st.builds(
    lambda kind, odd: dict.fromkeys(("expr", "minutes", "run_at"), odd) | {"kind": kind},
    st.sampled_from(["once", "interval", "cron"]),
    _ODD,
)


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(_FIELDS), _ODD, max_size=3), st.just(JOB["schedule"]) | _SCHEDULES)
def test_any_record_is_a_job_or_a_problem(imported, changes, schedule):
    report = imported([JOB | {"schedule": schedule} | changes, 7], dry=True)
    assert len(report.imported) + sum("Not imported" in each.message for each in report.problems) == 2


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({"state": "paused", "enabled": True}, {"state": "paused"}),
        ({"paused_at": "2027-01-01T09:00:00+00:00", "enabled": True}, {"state": "paused"}),
        ({"schedule": JOB["schedule"] | {"tz": "Asia/Tokyo"}}, {"timezone": "Asia/Tokyo"}),
        ({"catch_up": False, "wrap_response": False}, {"catch_up": "skip", "wrap_response": False}),
        ({"repeat": "once"}, {"repeat": {"times": 1, "completed": 0}}),
        ({"repeat": "forever"}, {"repeat": {"times": None, "completed": 0}}),
        ({"schedule": "0 9 */2 * 1"}, {"schedule": "0 9 1-31/2 * 1", "state": "scheduled"}),
        ({"schedule": "every 2h"}, {"schedule": "every 2h"}),
        ({"schedule": "2027-03-01T09:00"}, {"schedule": "2027-03-01T09:00:00+00:00"}),
        ({"model_snapshot": "small", "provider_snapshot": "openai"}, {"model": None, "state": "scheduled"}),
    ],
)
def test_what_is_carried_over(imported, changes, options):
    report = imported([JOB | changes])
    assert (report.imported[0].job.model_dump(include=set(options)), report.problems) == (options, [])


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"repeat": "twice"}, "no number"),
        ({"schedule": "30m"}, "'in 30m'"),
        ({"model_snapshot": "big", "provider_snapshot": "anthropic"}, "ran on 'big'"),
    ],
)
def test_what_is_in_doubt_pauses_its_job(imported, changes, said):
    report = imported([JOB | changes])
    assert (report.imported[0].job.state, said in report.problems[0].message) == ("paused", True)


def test_every_unused_key_is_named_at_any_depth_and_with_any_value(imported):
    nested = {"schedule": JOB["schedule"] | {"c": 0}, "repeat": {"times": 2, "d": []}}
    report = imported({"jobs": [JOB | {"a": False, "b": {}} | nested], "defaults": {"x": 1}})
    assert "for schedule.c, a, b, repeat.d;" in report.problems[0].message
    assert (report.problems[1].where, "defaults" in report.problems[1].message) == ("the file", True)


def test_the_settings_for_all_jobs_and_the_emergency_stop(imported, home):
    (home / "cron" / "jobs.json").write_text(json.dumps([JOB, JOB | {"id": "pinned", "model": "mine"}]))
    (home / "config.yaml").write_text(
        "model: {provider: anthropic}\n"
        "cron: {model: big, wrap_response: false, catch_up_missed: false, mirror_delivery: false}"
    )
    report = imported(home, dry=True)
    assert [
        (job.provider, job.model, job.wrap_response, job.catch_up, job.state) for job, _ in report.imported
    ] == [
        ("anthropic", "big", False, "skip", "scheduled"),
        (None, "mine", False, "skip", "scheduled"),
    ]
    assert ["cron.mirror_delivery" in each.message for each in report.problems] == [True]
    (home / "ESTOP").touch()
    report = imported(home)
    assert ({job.state for job, _ in report.imported}, "ESTOP" in report.problems[0].message) == (
        {"paused"},
        True,
    )


def test_a_one_time_job_that_is_given_an_interval_repeats(imported, world):
    imported([JOB | {"schedule": {"kind": "once", "run_at": "2027-03-01T09:00"}, "repeat": {"times": 1}}])
    assert world.client.edit(JOB["id"], schedule="every 3s").repeat.times is None


def test_a_script_that_wakes_no_agent_is_silent(imported, world, home):
    (home / "scripts" / "tide.sh").write_text("""echo checked; echo '{"wakeAgent": false}'""")
    imported(home)
    assert (world.run("tide")[0].silent, world.entries()) == (True, [])


def test_a_page_with_no_agent_and_a_search_carry_over(imported, world):
    watcher = JOB | {
        "id": "0123456789ac",
        "name": "b",
        "no_agent": True,
        "monitor_url": "https://example.org/",
    }
    imported({"jobs": [JOB | {"enabled_toolsets": ["search", "clarify"], "description": "Tides"}, watcher]})
    agent, page = map(world.client.job, "ab")
    assert (agent.toolsets, agent.description) == (["search", "ask"], "Tides")
    assert (page.monitor_url, page.prompt) == ("https://example.org/", None)
