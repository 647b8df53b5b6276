import pytest

from matins import InputError, NotFoundError
from matins.core.model.time import HOUR, MINUTE, instant
from tests.support.world import START


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"command": None}, "needs something to do"),
        ({"command": " "}, "command: it is empty"),
        ({"command": "a", "call": "m:f"}, "only one of command and call"),
        ({"command": "a\0"}, "NUL"),
        ({"command": "\udcff"}, "not UTF-8|unicode"),
        ({"command": "x" * 32_001}, "32 kB"),
        ({"prompt": "é" * 50_001}, "100 kB"),
        ({"call": "reports.build"}, "module:function"),
        ({"call": "m:f", "args": {"a": float("nan")}}, "cannot be stored"),
        ({"call": "m:f", "args": {"a": "\udcff"}}, "args"),
        ({"call": "m:f", "args": {"a": 10**5000}}, "args"),
        ({"deliver": "webhook:http://a..b/"}, "host or port"),
        ({"name": "x" * 201}, "200 characters"),
        ({"name": "a\nb"}, "line break"),
        ({"inline": True}, "only to a job with a call"),
        ({"overlap": "never"}, "'skip', 'queue', 'allow' or 'replace'"),
        ({"timeot": "1m"}, "Did you mean 'timeout'"),
        ({"timeout": 30}, "needs a unit"),
        ({"repeat": 0}, "repeat"),
        ({"jitter": "2m"}, "1m or less"),
        ({"pool": "a b"}, "pool's name"),
        ({"env": {"A B": "c"}}, "variable's name"),
        ({"tz": "Nowhere"}, "not a time zone"),
        ({"deliver": "webhok:http://h"}, "Did you mean 'webhook'"),
        ({"deliver": "https://h/x"}, "Put webhook: before"),
        ({"deliver": "webhook:ftp://h"}, "webhook:https://host/path"),
        ({"deliver": "webhook:http://h:port"}, "host or port"),
        ({"deliver": [f"webhook:http://h/{number}" for number in range(21)]}, "20 targets"),
        ({"schedule": "2020-01-01T00:00"}, "not in the future"),
        ({"schedule": "in 1m", "repeat": 3}, "cannot repeat"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_stored(world, options, said):
    with pytest.raises(InputError, match=said):
        world.add(**options)
    assert world.dump() == {}


def test_one_bad_job_among_many_stores_none(world):
    with pytest.raises(InputError, match=r"Job 2: .*ambiguous"):
        world.client.add_many([{"schedule": "@daily", "command": "a"}, {"schedule": "5m", "command": "b"}])
    assert world.dump() == {}


def test_a_job_is_found_by_id_or_by_name_in_any_case(world):
    job = world.add(name="Straße Check")
    assert world.client.job(job.id).id == world.client.job("STRASSE check").id == job.id
    with pytest.raises(NotFoundError, match="Did you mean"):
        world.client.job("Straße")


def test_a_name_that_fits_several_lists_them(world):
    twins = [world.add(name="twin"), world.add(name="Twin")]
    with pytest.raises(InputError) as refusal:
        world.client.pause("twin")
    assert all(job.id in str(refusal.value) for job in twins)


def test_a_renamed_job_loses_its_old_name(world):
    world.client.edit(world.add(name="old").id, name="new")
    assert world.client.job("new")
    with pytest.raises(NotFoundError):
        world.client.job("old")


def test_secrets_are_masked_in_the_record_and_survive_an_edit(world):
    job = world.add(env={"API_TOKEN": "swordfish", "REGION": "eu"}, deliver="webhook:https://u:swordfish@h/x")
    edited = world.client.edit(job.id, name="renamed")
    assert (edited.env, edited.deliver) == (
        {"API_TOKEN": "***", "REGION": "eu"},
        ["webhook:https://u:***@h/x"],
    )
    assert world.store.jobs.get(job.id).definition.env["API_TOKEN"] == "swordfish"


def test_a_comma_splits_targets_but_not_a_url(world):
    job = world.add(deliver="webhook:http://h/a?ids=1,2,local, webhook:http://h/b")
    assert job.deliver == ["webhook:http://h/a?ids=1,2", "local", "webhook:http://h/b"]


def test_a_missing_script_is_only_a_notice_on_a_shared_store(world):
    job = world.add(script="/srv/report.py")
    assert "unless the workers have it" in job.notices[0]


def test_a_relative_script_is_stored_whole(world, tmp_path, monkeypatch):
    (tmp_path / "a.sh").touch()
    monkeypatch.chdir(tmp_path)
    assert world.add(script="a.sh").script == str(tmp_path / "a.sh")


def test_a_new_schedule_counts_from_now_and_accounts_for_what_was_overdue(world):
    job = world.add()
    world.advance("3m30s")
    edited = world.client.edit(job.id, schedule="every 1h")
    world.tick()
    assert instant(edited.next_run_at) == world.now + HOUR
    assert [(run.state, run.count) for run in world.client.runs()] == [("missed", 3)]


def test_another_edit_neither_moves_nor_loses_an_occurrence(world):
    job = world.add()
    world.advance("1m10s")
    assert world.client.edit(job.id, timeout="5s").next_run_at == job.next_run_at
    world.tick()
    assert world.states() == ["queued"]


def test_a_resume_fires_nothing(world):
    job = world.add()
    assert world.client.pause(job.id).next_run_at is None
    world.tick("10m30s")
    resumed = world.client.resume(job.id)
    world.tick()
    assert (world.states(), instant(resumed.next_run_at)) == ([], START + 11 * MINUTE)


def test_a_one_time_job_resumed_too_late_says_so(world):
    job = world.add("in 1m", paused=True)
    world.tick("2m")
    resumed = world.client.resume(job.id)
    assert resumed.state == "completed"
    assert "time has passed" in resumed.notices[0]


def test_a_paused_job_stays_paused_through_an_edit_and_a_manual_run(world):
    job = world.add(paused=True)
    world.result(job)
    assert world.client.edit(job.id, schedule="@daily").state == "paused"


def test_raising_the_repeat_count_revives_a_completed_job(world):
    job = world.add(repeat=1)
    world.tick("1m")
    assert world.client.edit(job.id, repeat=2).state == "scheduled"


def test_a_new_action_replaces_the_old_one_and_its_options(world):
    edited = world.client.edit(world.add(call="m:f", args={"a": 1}, inline=True).id, command="date")
    assert (edited.command, edited.call, edited.args, edited.inline) == ("date", None, {}, False)


def test_none_resets_an_option(world):
    job = world.add(jitter="5s", overlap="allow")
    edited = world.client.edit(job.id, jitter=None, overlap="")
    assert (edited.jitter, edited.overlap) == (None, "skip")


def test_two_editors_do_not_overwrite_each_other(world, monkeypatch):
    job = world.add()
    update = world.store.jobs.update

    def lose_the_race_once(*arguments):
        monkeypatch.setattr(world.store.jobs, "update", update)
        world.client.edit(job.id, name="theirs")
        return update(*arguments)

    monkeypatch.setattr(world.store.jobs, "update", lose_the_race_once)
    edited = world.client.edit(job.id, command="ours")
    assert (edited.name, edited.command) == ("theirs", "ours")


def test_mending_a_pool_frees_the_run_that_waited_on_it(world):
    job = world.add(pool="gpo")
    world.tick("1m")
    assert world.client.status().queued == {"gpo": 1}
    world.client.edit(job.id, pool="gpu")
    assert world.claim("runs.gpo") is None
    assert world.claim("runs.gpu")


def test_handing_back_a_masked_value_keeps_the_real_one(world):
    hooks = [f"webhook:https://u:{password}@h/x" for password in ("swordfish", "hunter22")]
    job = world.add(
        call="m:f", args={"db": {"password": "swordfish"}}, env={"MYSQL_PWD": "swordfish"}, deliver=hooks
    )
    assert "swordfish" not in job.model_dump_json()
    world.client.edit(job, env=job.env | {"B": "1"}, args=job.args, deliver=[*job.deliver, "local"])
    stored = world.store.jobs.get(job.id).definition
    assert (stored.env, stored.deliver) == ({"MYSQL_PWD": "swordfish", "B": "1"}, [*hooks, "local"])
    assert stored.args == {"db": {"password": "swordfish"}}


def test_a_pause_outlasts_a_one_time_jobs_time(world):
    job = world.add("in 1m", paused=True)
    world.tick("2m")
    world.client.edit(job, name="renamed")
    assert world.client.edit(job, schedule="in 1h").state == "paused"


def test_what_will_fail_is_pointed_out_at_creation(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reports.py").touch()
    (tmp_path / "notes").touch()
    world.add(name="twin")
    cases = {
        "--workdir": {"call": "reports:f"},
        "--model": {"prompt": "Hi"},
        "#!": {"script": "notes"},
        "ids": {"name": "Twin"},
    }
    for said, options in cases.items():
        assert said in world.add(**options).notices[0]


def test_a_jobs_latest_run_is_the_last_that_a_worker_took(world):
    job = world.add(name="my disk")
    with pytest.raises(NotFoundError, match="matins run 'my disk'"):
        world.client.run_or_latest("my disk")
    run = world.result(job)
    world.tick("1m")
    world.tick("1m")
    assert world.states() == ["ok", "queued", "skipped"]
    assert world.client.run_or_latest("my disk").id == run.id
    assert [each.id for each in world.client.runs(state="ok")] == [run.id]
