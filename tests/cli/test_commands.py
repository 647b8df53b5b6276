"""The CLI from outside, as a user's shell sees it."""

import re
import shlex
import socket
from datetime import datetime

import pytest
import typer.main

from matins.cli.app import build_app
from matins.core.schedule.parse import parse_schedule
from tests.support.waiting import until
from tests.support.world import START

COMMANDS = typer.main.get_command(build_app()).commands


def test_a_jobs_life(stack):
    added = stack.cli("add", "30 8 * * 1-5", "--command", "df", "--name", "[red]Disk", "--tz", "asia/tokyo")
    assert added.stdout.count("08:30:00 JST") == 3
    assert "No beat or worker is running" in added.stderr
    assert "[red]Disk" in stack.cli("list").stdout
    assert "At 08:30 on Monday through Friday" in stack.cli("show", "[red]disk").stdout

    job = stack.json("edit", "[red]disk", "--name", "disk", "--repeat", "3", "--env", "A=b=c", "--env", "B")
    assert (job["repeat"], job["env"]) == ({"times": 3, "completed": 0}, {"A": "b=c", "B": None})
    assert (job["script"], job["deliver"], job["origin"]) == (None, ["local"], None)
    assert datetime.fromisoformat(job["next_run_at"]).strftime("%H:%M%z") == "08:30+0900"
    assert "--repeat: 3 → none" in stack.cli("edit", "disk", "--repeat", "").stdout
    assert [stack.json(verb, "DISK")["state"] for verb in ("pause", "resume")] == ["paused", "scheduled"]
    stack.cli("remove", job["id"])
    assert stack.json("list") == []
    assert "no job 'disk'" in stack.cli("show", "disk", code=1).stderr


def test_runs_output_and_deliveries(stack, receiver):
    stack.start("worker", "deliver")
    receiver.script = [410]
    stack.cli(
        "add",
        "@yearly",
        "--name",
        "bad",
        "--command",
        "echo out; echo why >&2; exit 3",
        "--deliver",
        receiver.target,
    )
    waited = stack.cli("run", "bad", "--wait", code=1)
    assert (waited.stdout, "why" in waited.stderr) == ("out\n", True)
    assert f"To {receiver.target}: " in waited.stderr
    assert stack.json("runs", "--state", "ok") == []
    [run] = stack.json("runs", "bad", "--state", "error")
    assert (run["state"], run["exit_code"], run["attempt"]) == ("error", 3, 1)
    assert stack.cli("output", run["id"]).stdout == stack.cli("output", "bad").stdout == "out\n"
    assert "exited with code 3. why" in stack.cli("runs").stdout

    until(lambda: stack.client.deliveries(state="dead"))
    assert re.search(r"bad .* error.* 1 dead", stack.cli("list").stdout)
    assert "HTTP 410" in stack.cli("deliveries").stdout
    assert "matins redeliver --dead" in stack.cli("status").stdout
    assert len(stack.json("redeliver", "--dead")) == 1
    until(lambda: stack.json("deliveries", "bad", "--state", "delivered"))
    assert stack.cli("secret", "webhook").stdout.startswith("whsec_")


def test_output_can_be_followed(stack):
    stack.start("worker")
    command = "echo early; until [ -e go ]; do sleep 0.05; done; echo late"
    run = stack.client.run(stack.client.add("@yearly", command=command, workdir=stack.folder).id)
    follower = stack.spawn(stack.program, "output", run.id, "--follow")
    until(lambda: follower.log.read_text() == "early\n")
    (stack.folder / "go").touch()
    assert (follower.wait(30), follower.log.read_text()) == (0, "early\nlate\n")


def test_next_needs_no_store(stack):
    shown = stack.json(
        "next", "30 1 * * *", "--tz", "America/New_York", "--from", "2027-11-06T01:30", "--count", 2
    )
    assert shown["times"] == ["2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"]
    assert shown["description"] == "At 01:30 every day (America/New_York)"
    assert not stack.home.exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("add 30m --command date", "ambiguous"),
        ("add @daily --script gone.sh", "not a file on this machine"),
        ("add @daily --call m:f --arg x", "--arg region=eu"),
        ("add 0 9 '*' '*' '*' --command date", "quotes"),
        ("worker --pool 'a b'", "pool's name"),
    ],
)
def test_bad_input_is_exit_2_and_stores_nothing(stack, arguments, said):
    refused = stack.cli(*shlex.split(arguments), code=2)
    assert (refused.stdout, said in refused.stderr, stack.client.jobs()) == ("", True, [])


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_an_unreachable_store_is_exit_3_and_its_password_is_not_shown(stack, listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        stack.configure(redis_url=f"redis://:swordfish@127.0.0.1:{port.getsockname()[1]}")
        said = stack.cli("list", code=3).stderr
    assert "Cannot reach the store" in said
    assert "swordfish" not in said


def test_an_unknown_option_in_the_redis_url_is_bad_input(stack):
    stack.configure(redis_url="redis://127.0.0.1:9/0?bogus=1")
    assert "bogus" in stack.cli("list", code=2).stderr


def test_a_name_that_the_terminal_cannot_show_is_no_error(stack):
    stack.client.add("@daily", command="true", name="Grüße")
    stack.env["PYTHONIOENCODING"] = "ascii"
    assert "Gr??e" in stack.cli("list").stdout


def test_job_names_complete(stack):
    stack.client.add("@daily", command="true", name="disk")
    stack.env |= {"_MATINS_COMPLETE": "complete_bash", "COMP_WORDS": "matins show d", "COMP_CWORD": "2"}
    assert stack.cli().stdout.split() == ["disk"]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_examples_and_they_parse(name):
    command = COMMANDS[name]
    examples = re.findall(rf"^\s*matins {name}\b(.*)", command.help, re.MULTILINE)
    assert examples
    for example in examples:
        if schedule := command.make_context(name, shlex.split(example.partition(" > ")[0])).params.get(
            "schedule"
        ):
            parse_schedule(schedule[0] if isinstance(schedule, tuple | list) else schedule, "UTC", START)


def test_an_option_that_is_given_twice_is_refused_or_named(stack):
    assert "&&" in stack.cli("add", "@daily", "--command", "true", "--command=date", code=2).stderr
    twice = ("--timeout", "1m", "--timeout", "2m", "--env", "A=1", "--env", "A=2")
    said = stack.cli("add", "@daily", "--command", "true", *twice).stderr
    assert re.findall(r"(--\S+(?: A)?) is given more than once", said) == ["--timeout", "--env A"]


def test_a_backfill_says_which_days_it_took(stack):
    stack.cli("add", "daily at 9", "--command", "true", "--name", "load", "--tz", "Asia/Tokyo")
    done = stack.cli("backfill", "load", "--from", "2024-03-01", "--to", "2024-03-03")
    assert re.search("2 runs, from .*01 09:00:00 JST.* to .*02 09:00:00 JST", done.stdout)
    assert "end at 2024-03-03T23:59:59" in done.stderr


def test_ack_all_takes_more_than_is_shown(stack):
    stack.start("worker")
    job = stack.client.add("manual", command="echo hi", deliver="origin", overlap="allow")
    for run in [stack.client.run(job) for _ in range(25)]:
        stack.client.wait(run.id)
    stack.cli("inbox", "--ack-all")
    assert stack.client.inbox() == []


def test_add_and_edit_say_what_they_did(stack):
    stack.cli("add", "every 5m", "--command", "true", "--name", "disk")
    assert stack.cli("edit", "disk", "--schedule", "every 5m").stdout.startswith("Nothing to change in disk")
    assert "success of disk" in stack.cli("add", "--after", "disk", "--command", "cat").stdout


def test_the_list_of_commands_says_what_each_says_of_itself(stack):
    shown = " ".join(stack.cli("--help").stdout.replace("│", " ").split())
    for command in build_app().registered_commands:
        summary = " ".join(command.callback.__doc__.partition("\n\n")[0].split())
        assert f"{command.name} {summary}" in shown
