"""`matins.ask`, and `--approve start`."""

import pytest

import matins
from matins import InputError, MatinsError

ASKS = """
    def main():
        matins.step("count", did, "counted")
        return matins.ask("Send 3?", choices=["yes", "no"], timeout="4h"%s)
"""


def answer(world, run, text):
    world.client.answer(world.client.questions()[0].id, text)
    return world.go_on(run, "0s")


@pytest.mark.parametrize("inline", [False, True])
def test_a_run_holds_nothing_until_it_is_answered(world, code, inline):
    run, _ = world.run(schedule="@yearly", **code.function(ASKS % ""), inline=inline)
    [question], counts = world.client.questions(), world.client.status().counts
    assert (run.state, run.waiting_for, run.wake_at) == ("waiting", "answer", question.expires_at)
    assert (counts.running, counts.questions, question.text, question.choices) == (
        0,
        1,
        "Send 3?",
        ["yes", "no"],
    )
    world.tick("3h")
    run, said = answer(world, run, "YES")
    assert (run.state, run.attempt, said.output.strip(), code.done) == ("ok", 1, "yes", ["counted"])
    step = world.client.steps(run.id)[1]
    assert (step.name, step.value, (step.finished_at - step.started_at).seconds // 60) == ("ask", "yes", 180)


def test_in_the_shell_an_answer_is_only_text(world, code):
    run, _ = world.run(
        schedule="@yearly", **code.shell('a=$(matins ask "What?"); b=$(matins ask "What?"); echo "$a|$b"')
    )
    answer(world, run, "$(touch done); `touch done`")
    assert (answer(world, run, "zwö")[1].output, code.done) == ("$(touch done); `touch done`|zwö\n", [])


def test_with_no_answer_it_goes_on_with_the_default(world, code):
    run, _ = world.run(schedule="@yearly", **code.function(ASKS % ", default='no'"))
    run, said = world.go_on(run, "4h")
    assert (run.state, said.output.strip(), world.client.questions(all=True)[0].state) == (
        "ok",
        "no",
        "expired",
    )


def test_with_no_default_it_fails_and_a_retry_asks_again(world, code):
    run, _ = world.run(schedule="@yearly", **code.function(ASKS % ""))
    run, _ = world.go_on(run, "4h")
    assert (run.state, run.error.partition(".")[0]) == ("error", "No one answered within 4h")
    again = world.client.retry(run.id)
    world.work()
    assert (answer(world, again, "no")[0].state, code.done) == ("ok", ["counted"])


def test_a_script_cannot_go_on_past_a_question_that_failed(world, code):
    run, _ = world.run(
        schedule="@yearly", **code.shell("matins ask Sure? || true; echo sent >> done"), ask_timeout="1m"
    )
    assert (world.go_on(run, "1m")[0].state, code.done) == ("error", [])


def test_an_answer_outlives_a_failed_attempt(world, code):
    source = "def main():\n    answer = matins.ask('Which?')\n    fail_once()\n    return answer"
    run, _ = world.run(schedule="@yearly", **code.function(source), retries=1)
    answer(world, run, "this")
    assert (world.go_on(run, "1h")[1].output.strip(), len(world.client.questions(all=True))) == ("this", 1)


def test_an_answer_counts_only_for_the_words_that_were_read(world, code):
    run, _ = world.run(
        schedule="@yearly",
        **code.function("def main():\n    return matins.ask(f'Pay {os.urandom(4).hex()}?')"),
    )
    run, said = answer(world, run, "yes")
    assert (run.state, "asked anew" in said.stderr) == ("waiting", True)
    answer(world, run, "yes")
    assert "take that in a step" in answer(world, run, "yes")[0].error


def test_threads_ask_side_by_side_and_each_gets_its_own_answer(world, code):
    source = """
        def main():
            with ThreadPoolExecutor() as pool:
                return " ".join(pool.map(matins.ask, ["a?", "b?"]))
    """
    run, _ = world.run(schedule="@yearly", **code.function(source))
    asked = {each.text: each.id for each in world.client.questions()}
    for text in ("b?", "a?"):
        world.client.answer(asked[text], text[0])
        run, said = world.go_on(run, "0s")
    assert (said.output.strip(), len(world.client.questions(all=True))) == ("a b", 2)


def test_async_code_may_await_it(world, code):
    run, _ = world.run(
        schedule="@yearly", **code.function("async def main():\n    return await matins.ask('Who?')")
    )
    assert answer(world, run, "me")[1].output.strip() == "me"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("''", "needs text"),
        ("'x' * 200_001", "200 kB at most"),
        ("'A?', choices='yes'", "are a list"),
        ("'A?', choices=[1, 2]", "are a list"),
        ("'A?', choices={'a'}", "are a list"),
        ("'A?', choices=['a', 'A']", "are the same"),
        ("'A?', choices=['a'], default='b'", "one of its choices: a"),
        ("'A?', default=False", "must be text"),
        ("'A?', timeout='4'", "needs a unit"),
        ("'A?', timeout=0", "is zero"),
    ],
)
def test_a_bad_question_fails_the_run(world, code, arguments, cause):
    run, _ = world.run(
        schedule="@yearly", **code.function(f"def main():\n    matins.ask({arguments})"), inline=True
    )
    assert (run.state, cause in run.error, world.client.questions()) == ("error", True, [])


def test_a_secret_is_not_asked_about(world, code):
    world.run(
        schedule="@yearly", **code.shell('matins ask "Use $API_TOKEN?"'), env={"API_TOKEN": "swordfish"}
    )
    assert world.client.questions()[0].text == "Use ***?"


def test_outside_a_run_it_gives_the_default():
    assert matins.ask("Send?", default="no") == "no"
    with pytest.raises(MatinsError, match="nobody can be asked"):
        matins.ask("Send?")


@pytest.mark.parametrize("where", ["", "thread"])
def test_no_run_can_answer(world, code, where):
    question = world.ask(choices=["yes", "no"])
    source = f"""
        def main():
            approve = lambda: matins.Matins().approve({question.id!r})
            ThreadPoolExecutor().submit(approve).result() if {where!r} else approve()
    """
    for inline in (False, True):
        assert (
            "A run may not answer"
            in world.run(schedule="@yearly", **code.function(source), inline=inline)[0].error
        )
    for command in ("answer x yes", "approve x", "reject x", "reply x more"):
        assert "A run may not" in world.run(command=f"matins {command}")[1].stderr


def test_a_start_waits_for_approval_and_shows_all_that_would_run(world, code):
    run, _ = world.run(
        schedule="@yearly",
        **code.shell("echo 1 >> done # \u202e\r"),
        approve="start",
        env={"A": "b", "KEY": "swordfish"},
    )
    [question] = world.client.questions()
    assert (run.state, code.done) == ("waiting", [])
    assert question.text.split("\n\n")[1:] == [
        "Command:\necho 1 >> done # \\u202e\\r",
        'Variables:\n{"A": "b", "KEY": "***"}',
        f"In the folder:\n{code.folder}",
    ]
    assert (answer(world, run, "approve")[0].state, code.done) == ("ok", ["1"])


@pytest.mark.parametrize(
    ("reason", "cause"), [("Not today", "It was rejected by"), (None, "No one answered within 12h")]
)
def test_a_start_that_is_not_approved_is_cancelled(world, code, reason, cause):
    run, _ = world.run(schedule="@yearly", **code.shell("echo 1 >> done"), approve="start", retries=2)
    if reason:
        world.client.reject(world.client.questions()[0].id, reason)
    run, _ = world.go_on(run, "12h")
    assert (run.state, code.done, cause in run.error, (reason or "") in run.error) == (
        "cancelled",
        [],
        True,
        True,
    )


def test_what_is_changed_meanwhile_was_not_approved(world, code):
    (script := code.folder / "job.sh").write_text("echo 1 >> done")
    run, _ = world.run(script=script, approve="start")
    script.write_text("echo 2 >> done")
    assert answer(world, run, "yes")[0].state == "waiting"
    world.client.edit(run.job_id, command="echo 3 >> done", workdir=code.folder)
    assert (answer(world, run, "yes")[0].state, code.done) == ("waiting", [])
    assert (answer(world, run, "yes")[0].state, code.done) == ("ok", ["3"])


def test_an_approval_holds_through_a_sleep_but_for_one_attempt(world, code):
    run, _ = world.run(
        schedule="@yearly", **code.shell("matins sleep 1h; echo 1 >> done; false"), approve="start", retries=1
    )
    answer(world, run, "yes")
    world.go_on(run, "1h")
    assert (world.go_on(run, "1h")[0].waiting_for, code.done) == ("answer", ["1"])


def test_a_followers_input_is_shown(world):
    leader = world.add(command="echo Dear all")
    world.add("manual", command="cat", after=leader.id, approve="start")
    world.run(leader)
    assert world.client.questions()[0].text.endswith("Input:\nDear all")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"approve": "strat"}, "Did you mean 'start'"),
        ({"approve": "shell"}, "only the built-in agent"),
        ({"approve": "shell", "prompt": "Go", "agent_command": "x {prompt}"}, "only the built-in agent"),
        ({"approve": "shel", "prompt": "Go"}, "Did you mean 'shell'"),
        ({"approve": "mcp:mail", "prompt": "Go"}, "Give --toolset mcp:mail"),
        ({"approve": "start", "expect_ping": True}, "do not go together"),
        ({"ask_target": "telegramm:1"}, "is not a target"),
    ],
)
def test_an_approval_that_would_guard_nothing_is_refused(world, options, cause):
    with pytest.raises(InputError, match=cause):
        world.add(**options)
