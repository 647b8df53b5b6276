import pytest


@pytest.fixture
def trial(world):
    def run(job, **options):
        started = world.client.run(job, trial=True, **options)
        world.work()
        world.deliver()
        return world.client.get_run(started.id), world.client.output(started.id)

    return run


@pytest.mark.parametrize(("ending", "type"), [("echo Hi", "run.finished"), ("exit 3", "run.failed")])
def test_a_trial_really_runs_and_leaves_no_trace(world, code, receiver, trial, ending, type):
    job = world.add(**code.shell(f"echo 1 >> done; {ending}"), deliver=receiver.target, retries=2, repeat=2)
    follower = world.add(None, after_done=job.id)
    run, output = trial(job)
    assert (run.trial, run.finished, code.done) == (True, True, ["1"])
    assert [(each.type, each.target.startswith("webhook:")) for each in output.unsent] == [(type, True)]
    assert (receiver.requests, world.client.incidents(), world.states(follower)) == ([], [], [])
    assert (world.client.job(job.id), world.client.stats(job.id)[0].runs) == (job, 0)


def test_a_trial_closes_no_incident(world, code, trial):
    job = world.add(**code.shell("test -e mended"))
    world.run(job)
    (code.folder / "mended").touch()
    assert (trial(job)[0].state, world.client.job(job.id).last_status) == ("ok", "error")
    assert len(world.client.incidents()) == 1


@pytest.mark.parametrize("watching", ["only_on_change", "monitor_url"])
def test_a_trial_sets_no_baseline(world, receiver, trial, watching):
    page = {"monitor_url": receiver.url}
    job = world.add(**page if watching in page else {"command": "echo 1", "only_on_change": True})
    trial(job)
    assert not world.run(job)[0].silent


def test_an_agent_on_trial_sends_and_keeps_nothing(world, model_server, receiver, trial):
    world.configure(agent=model_server.settings(), destinations={"team": receiver.target})
    job = world.add(prompt="Go", toolsets=["notes", "send_message", "schedule"], context_from="self")
    model_server.reply = "From the trial"
    model_server.calls = [
        ("save_note", {"name": "a", "text": "From the trial"}),
        ("send_message", {"target": "team", "text": "Psst"}),
        ("schedule_job", {"schedule": "daily", "prompt": "Later"}),
    ]
    run, output = trial(job)
    assert (run.state, receiver.requests, len(world.client.jobs())) == ("ok", [], 1)
    assert output.unsent[0].content.endswith("Psst")
    world.run(job)
    assert "From the trial" not in model_server.told


def test_a_run_takes_an_input_arguments_and_a_key(world, code, trial):
    job = world.add(**code.function("def main(n, m): return [n, m]"), args={"n": 1, "m": 2})
    assert trial(job, args={"m": [3]})[1].output.strip() == "[1, [3]]"
    assert trial(world.add(command="cat"), input="rows")[1].output == "rows"
    assert len({world.client.run(job, key=key).id for key in "aab"}) == 2


def test_a_trial_that_waits_holds_up_no_real_run(world, trial):
    job = world.add(command='[ -z "$MATINS_TRIAL" ] || matins sleep 1h')
    waiting, _ = trial(job)
    assert world.go_on(waiting, "1m")[0].state == "waiting"
    assert world.states(job) == ["waiting", "ok"]
