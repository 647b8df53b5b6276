"""What was approved is what runs, whatever happens to the job while its run waits."""

import pytest

SHELL = [("shell", {"command": "echo 1 >> done"})]


@pytest.fixture
def agent(world, model_server, code):
    world.configure(agent=model_server.settings())
    return {"schedule": "@yearly", "prompt": "Go", "workdir": code.folder}


def approve(world, run):
    world.client.approve(world.client.questions()[0].id)
    return world.go_on(run, "0s")[0]


def test_a_rejected_start_stays_rejected_when_the_job_no_longer_needs_approval(world, code):
    run, _ = world.run(schedule="@yearly", **code.shell("echo 1 >> done"), approve="start")
    world.client.edit(run.job_id, approve=[])
    world.client.reject(world.client.questions()[0].id)
    assert (world.go_on(run, "0s")[0].state, code.done) == ("cancelled", [])


def test_so_does_a_rejected_call(world, code, model_server, agent):
    model_server.calls = list(SHELL)
    run, _ = world.run(**agent, toolsets=["shell"], approve="shell")
    world.client.edit(run.job_id, approve=[])
    world.client.reject(world.client.questions()[0].id)
    assert (world.go_on(run, "0s")[0].state, code.done) == ("ok", [])


def test_a_call_is_asked_again_if_it_would_run_in_another_folder(world, model_server, agent, tmp_path):
    model_server.calls = list(SHELL)
    (other := tmp_path / "other").mkdir()
    run, _ = world.run(**agent, toolsets=["shell"], approve="shell")
    world.client.edit(run.job_id, workdir=other)
    assert (approve(world, run).state, list(other.iterdir())) == ("waiting", [])


def test_a_start_is_asked_again_if_the_agent_has_gained_a_toolset(world, agent):
    run, _ = world.run(**agent, toolsets=["notes"], approve="start")
    world.client.edit(run.job_id, toolsets=["shell"])
    assert approve(world, run).state == "waiting"
    assert world.client.questions()[0].text.startswith("This is a further attempt, or the job has changed")


@pytest.mark.parametrize("action", [{"call": "work:main"}, {"command": "python3 work.py"}])
def test_a_start_is_asked_again_if_the_file_that_it_names_has_changed(world, tmp_path, action):
    (file := tmp_path / "work.py").write_text("def main(): return 1")
    run, _ = world.run(schedule="@yearly", workdir=tmp_path, approve="start", **action)
    file.write_text("def main(): return 22")
    assert (approve(world, run).state, approve(world, run).state) == ("waiting", "ok")


def test_an_agents_script_is_not_run_twice_on_one_approval(world, code, agent):
    (script := code.folder / "gate.sh").write_text("echo 1 >> done; exit 3")
    run, _ = world.run(**agent, script=script, approve="start", retries=2)
    approve(world, run)
    assert (world.go_on(run, "1h")[0].state, code.done) == ("waiting", ["1"])


def test_a_start_that_nobody_answers_is_told(world, receiver):
    run, _ = world.run(schedule="@yearly", approve="start", deliver=receiver.target)
    assert world.go_on(run, "13h")[0].state == "cancelled"
    world.deliver()
    assert "did not start. No one answered within 12h." in receiver.requests[-1].json["data"]["content"]


def test_a_reply_that_waits_holds_up_no_run_of_its_job(world, model_server, agent):
    job = world.add(**agent, toolsets=["shell"], approve="shell")
    first, _ = world.run(job)
    model_server.calls = list(SHELL)
    reply = world.client.reply(first.id, "Do it")
    world.work()
    assert (world.run(job)[0].state, world.client.get_run(reply.id).state) == ("ok", "waiting")
    world.client.remove(job.id)
    assert world.client.get_run(reply.id).state == "cancelled"


def test_a_job_that_an_agent_makes_asks_where_its_maker_does(world, model_server, agent, receiver):
    world.configure(agent=model_server.settings(), destinations={"team": "webhook:http://127.0.0.1:9/x"})
    model_server.calls = [("schedule_job", {"schedule": "daily at 9", "prompt": "Later", "deliver": "team"})]
    world.run(**agent, toolsets=["schedule", "web"], approve="web_fetch", ask_target=receiver.target)
    maker, made = sorted(world.client.jobs(), key=lambda job: job.prompt)
    assert (made.ask_target, made.approve) == (maker.ask_target, ["web_fetch"])


def test_a_mistyped_ask_fails_the_run_before_it_goes_on(world, code):
    run, output = world.run(**code.shell("matins ask Go? --choise yes; echo 1 >> done"))
    assert (run.state, code.done, "--choise" in output.stderr) == ("error", [], True)
