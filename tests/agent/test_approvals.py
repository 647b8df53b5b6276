"""An agent waits for approval, asks, and is replied to."""

import sys

import pytest

from matins import ConflictError, InputError
from matins.client.restricted import for_token
from matins.runs.journal import Journal
from tests.support import mcp_server
from tests.support.http_server import Response

APPEND = ("shell", {"command": "echo 1 >> done"})


@pytest.fixture
def waiting(world, model_server, code):
    model_server.calls = [APPEND]
    return world.run(
        schedule="@yearly", prompt="Go", toolsets=["shell", "files"], approve="shell", workdir=code.folder
    )[0]


def approve(world, run):
    world.client.approve(world.client.questions()[0].id)
    return world.go_on(run, "0s")[0]


def with_tickets(world, model_server):
    servers = {"tickets": {"command": [sys.executable, mcp_server.__file__]}}
    world.configure(agent=model_server.settings(mcp=servers))


def test_each_call_waits_and_then_runs_once(world, model_server, code, waiting):
    assert world.client.questions()[0].text == "Let the agent call shell with this command?\n\necho 1 >> done"
    assert (waiting.state, code.done, len(model_server.requests)) == ("waiting", [], 1)
    model_server.calls = [("list_files", {}), APPEND]
    assert (approve(world, waiting).state, code.done) == ("waiting", ["1"])
    run = approve(world, waiting)
    assert (run.state, code.done, len(model_server.requests), run.tool_calls) == ("ok", ["1", "1"], 4, 3)


def test_calls_of_one_turn_are_approved_one_by_one(world, model_server, code):
    def two_calls(request, answer=model_server.answer):
        calls = (response := answer(request)).body["choices"][0]["message"].get("tool_calls", [])
        calls += [each | {"id": "other"} for each in calls]
        return response

    model_server.calls, model_server.answer = [APPEND], two_calls
    run, _ = world.run(
        schedule="@yearly", prompt="Go", toolsets=["shell"], approve="shell", workdir=code.folder
    )
    assert (approve(world, run).state, code.done) == ("waiting", ["1"])
    world.client.reject(world.client.questions()[0].id)
    assert (world.go_on(run, "0s")[0].state, code.done) == ("ok", ["1"])


@pytest.mark.parametrize(
    ("reason", "told"), [("Ask Bo first", "rejected it: Ask Bo first"), (None, "No one answered within 12h")]
)
def test_the_model_hears_of_a_rejection(world, model_server, code, waiting, reason, told):
    if reason:
        world.client.reject(world.client.questions()[0].id, reason)
    assert (world.go_on(waiting, "12h")[0].state, code.done) == ("ok", [])
    assert told in model_server.tool_results[0]


@pytest.mark.parametrize("moment", ["end_question", "never_repeat"])
def test_a_worker_lost_between_the_approval_and_the_call(
    world, model_server, code, waiting, monkeypatch, moment
):
    real = getattr(Journal, moment)

    def then_lost(*arguments, **options):
        real(*arguments, **options)
        monkeypatch.undo()
        world.look("1m")

    monkeypatch.setattr(Journal, moment, then_lost)
    run = approve(world, waiting)
    if moment == "end_question":  # the approval is spent
        assert (run.state, run.attempt, code.done) == ("waiting", 2, [])
    else:  # a worker that is cut off from the store may still make the call
        assert (run.state, len(code.done) <= 1, "outcome is unknown" in model_server.told) == (
            "ok",
            True,
            True,
        )


def test_a_retry_does_not_repeat_an_approved_call(world, model_server, code, waiting):
    model_server.script = [Response(400, {"error": {"message": "no"}})]
    assert approve(world, waiting).state == "error"
    assert (world.go_on(world.client.retry(waiting.id), "0s")[0].state, code.done) == ("ok", ["1"])
    again = world.client.retry(waiting.id, from_step="shell")
    assert (world.go_on(again, "0s")[0].state, code.done) == ("waiting", ["1"])


def test_no_argument_can_pass_for_another(world, model_server, code):
    model_server.calls = [("write_file", {"content": "hi\npath: harmless", "path": "x"})]
    world.run(schedule="@yearly", prompt="Go", toolsets=["files"], approve="write_file", workdir=code.folder)
    lines = world.client.questions()[0].text.splitlines()[2:]
    assert sorted(lines) == ["    path: harmless", "content: hi", "path: x"]


@pytest.mark.parametrize("name", ["mcp:tickets", "count", "tickets_count"])
def test_an_mcp_tool_is_approved_under_any_of_its_names(world, model_server, name):
    with_tickets(world, model_server)
    model_server.calls = [("tickets_count", {"queue": "ops"})]
    run, _ = world.run(schedule="@yearly", prompt="Go", toolsets=["mcp:tickets"], approve=name)
    assert (run.state, approve(world, run).state) == ("waiting", "ok")
    assert "ops has 7" in model_server.tool_results[0]


def test_a_misspelled_mcp_tool_stops_the_run_before_the_model(world, model_server):
    with_tickets(world, model_server)
    run, _ = world.run(schedule="@yearly", prompt="Go", toolsets=["mcp:tickets", "notes"], approve="cuont")
    assert (run.state, "Did you mean 'count'" in run.error, model_server.requests) == ("error", True, [])


def test_an_agent_asks_its_own_question(world, model_server):
    model_server.calls = [
        ("ask", {"question": "Which?", "choices": ["a", "b"]}),
        ("ask", {"question": "Why?"}),
    ]
    run, _ = world.run(schedule="@yearly", prompt="Go", toolsets=["ask"])
    assert "Nobody can answer" not in model_server.told
    world.client.answer(world.client.questions()[0].id, "b")
    world.work()
    assert world.go_on(run, "12h")[0].state == "ok"
    assert model_server.tool_results == ["b", "No one answered within 12h."]


def test_a_restricted_caller_can_neither_lift_nor_redirect_an_approval(world, model_server):
    world.configure(agent=model_server.settings(), destinations={"mine": "webhook:http://127.0.0.1:9/x"})
    job, (token, _) = world.add(prompt="Go", approve="start"), world.client.access.create("bot", "schedule")
    for change in ({"approve": None}, {"ask_target": "mine"}, {"deliver": "mine"}):
        with pytest.raises(InputError, match="owner may"):
            for_token(world.client, None, token).change(job.id, change)


def test_a_job_that_an_agent_makes_needs_the_same_approvals(world, model_server):
    model_server.calls = [("schedule_job", {"schedule": "daily at 9", "prompt": "Later"})]
    world.run(
        schedule="@yearly", prompt="Go", toolsets=["schedule", "shell", "web"], approve=["shell", "web_fetch"]
    )
    assert world.client.jobs()[1].approve == ["web_fetch"]


def test_a_reply_goes_on_with_the_conversation_under_the_same_approvals(world, model_server, code, waiting):
    model_server.reply = "1. Rain 2. Strike"
    approve(world, waiting)
    model_server.calls, model_server.reply = [APPEND], "Trains stop."
    run = world.client.reply(waiting.id, "More about the second")
    assert world.go_on(run, "0s")[0].state == "waiting"
    run = approve(world, run)
    said = [each["content"] for each in model_server.requests[-1].json["messages"] if each["role"] != "tool"]
    assert said[1:] == ["Go", None, "1. Rain 2. Strike", "More about the second", None]
    assert (run.trigger, run.reply_to, run.tool_calls, code.done) == ("reply", waiting.id, 1, ["1", "1"])
    world.go_on(world.client.reply(run.id, "Thanks"), "0s")
    assert "Strike" in model_server.told
    assert model_server.told.endswith("Trains stop.\nThanks")


def test_a_reply_changes_nothing_about_its_job(world, model_server, code):
    (code.folder / "gate.sh").write_text("echo gate | tee -a done")
    job = world.add("@yearly", prompt="Go", script=code.folder / "gate.sh", check="grep -q quiet")
    follower = world.add("manual", after=job.id)
    first, _ = world.run(job)
    before = world.client.job(job.id)
    for reply, state in (("Sure.", "ok"), ("[SILENT]", "error")):
        model_server.reply = reply
        assert world.go_on(world.client.reply(first.id, "More"), "0s")[0].state == state
    assert (len(world.states(follower)), code.done, world.client.incidents()) == (1, ["gate"], [])
    assert world.client.job(job.id).model_copy(update={"undelivered": 0}) == before
    assert [letter.type for letter in world.client.inbox()] == ["run.failed"]


def test_a_reply_spends_the_jobs_budget(world, model_server):
    first, _ = world.run(schedule="@yearly", prompt="Go", daily_tokens=15)
    run, _ = world.go_on(world.client.reply(first.id, "More"), "0s")
    assert (run.state, "tokens" in run.error, len(model_server.requests)) == ("error", True, 1)


def test_only_an_agent_can_be_replied_to(world, code):
    with pytest.raises(ConflictError, match="no conversation"):
        world.client.reply(world.run(command="echo hi")[0].id, "More")
    first, _ = world.run(schedule="@yearly", prompt="Go")
    world.client.edit(first.job_id, **code.shell("echo 1 >> done"))
    assert (world.go_on(world.client.reply(first.id, "More"), "0s")[0].state, code.done) == ("error", [])
