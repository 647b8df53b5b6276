"""What an agent is told, and when it is not called at all."""

import sys

import pytest

from matins import InputError
from tests.support.http_server import Response


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding)
    return path


def test_skills_and_agents_md(world, model_server, tmp_path):
    write(
        tmp_path / "home/skills/writing/brief/SKILL.md",
        "--- \r\nname: hidden\r\n--- \r\nUse five bullets.",
        "utf-8-sig",
    )
    write(tmp_path / "elsewhere/tone/SKILL.md", "Be kind.", "utf-8-sig")
    write(tmp_path / "work/AGENTS.md", "Tickets live in tickets.csv.")
    world.run(prompt="Go", skills=["brief", str(tmp_path / "elsewhere/tone")], workdir=tmp_path / "work")
    assert all(text in model_server.told for text in ("Use five bullets.", "Be kind.", "tickets.csv"))
    assert "hidden" not in model_server.told


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"skills": "gone"}, "skill gone"),
        ({"script": "/gone/a.sh"}, "/gone/a.sh"),
        ({"script": __file__, "interpreter": "/gone/python"}, "/gone/python"),
        ({"model": "anthropic:x"}, "ANTHROPIC_API_KEY"),
    ],
)
def test_what_is_missing_stops_the_run_before_any_model_call_with_one_alert(
    world, model_server, options, named
):
    world.add(prompt="Go", deliver="webhook:http://127.0.0.1:9", **options)
    for _ in range(3):
        world.tick("1m")
        world.work()
    [alert] = world.attempts("sent")
    assert (named in alert, world.states(), model_server.requests) == (True, ["error"] * 3, [])


def test_context_from_gives_the_last_good_answer(world, model_server):
    source = world.add(name="prices")
    for output, state in (("old", "ok"), ("tea is 3", "ok"), ("[SILENT]", "ok"), ("broken", "error")):
        world.result(source, output, state=state, error="x")
    job = world.add(prompt="Go", context_from=["Prices", "self"])
    world.run(job)
    assert (f"job {source.id}\n\ntea is 3" in model_server.told, "own last answer" in model_server.told) == (
        True,
        False,
    )
    world.run(job)
    assert "own last answer\n\nAll quiet." in model_server.told


def test_context_from_dates_an_answer_and_says_what_has_happened_since(world, model_server):
    source = world.add()
    job = world.add(prompt="Go", context_from=source.id, timezone="Europe/Berlin")

    def told(output=None, **ending):
        if output is not None:
            world.result(source, output, **ending)
        world.advance("1d")
        world.run(job)
        return model_server.told.partition(f"job {source.id}\n\n")[2]

    assert "no run of the job has ended yet" in told()
    assert told("half", state="error", error="No login.") == (
        "(There is none. The job's latest run began on Tuesday 2027-01-05 01:00, 1d ago, and failed: No login.)"
    )
    assert told("tea is 3") == "tea is 3\n\n(That answer is from Wednesday 2027-01-06 01:00, 1d ago.)"
    assert all(each in told("[SILENT]") for each in ("tea is 3", "2027-01-06", "had nothing to say"))
    assert all(each in told("", state="timeout", error="Slow.") for each in ("2027-01-06", "failed: Slow."))
    world.client.remove(source)
    assert "has been removed" in told()


@pytest.mark.parametrize(
    ("printed", "called"),
    [
        ("", False),
        ('noise\n{"wakeAgent": false}\n\n', False),
        ('{"wakeAgent": true}', True),
        ('{"wakeAgent": false}\nnews', True),
    ],
)
def test_the_gate(world, model_server, receiver, tmp_path, printed, called):
    run, _ = world.run(
        prompt="Go", script=write(tmp_path / "a.py", f"print({printed!r})"), deliver=receiver.target
    )
    assert (run.state, len(model_server.requests), len(world.entries())) == ("ok", called, called)


@pytest.mark.parametrize("kind", ["monitor_script", "monitor_url"])
def test_a_monitor_calls_the_model_only_for_a_change_that_no_good_run_has_seen(
    world, model_server, receiver, tmp_path, kind
):
    page = write(tmp_path / "page", "tea 3\nmilk 1\n")
    receiver.answer = lambda request: Response(200, page.read_text())
    source = receiver.url if kind == "monitor_url" else write(tmp_path / "watch.sh", f"cat {page}")
    job = world.add(prompt="Go", **{kind: source})

    def calls():
        before = len(model_server.requests)
        world.run(job)
        return len(model_server.requests) - before

    assert [calls(), calls()] == [1, 0]
    page.write_text("tea 4\nmilk 1\n")
    model_server.script = [401]
    assert [calls(), calls(), calls()] == [1, 1, 0]
    assert "-tea 3\n+tea 4" in model_server.told


FILLERS = {
    "lines": "".join(f"<p>Item {number} is in stock</p>\n" for number in range(5000)),
    "one line": "".join(f"<p>Item {number} is in stock</p>" for number in range(5000)),
    "repeats": "<p>The same again</p>\n" * 7000,
    "no spaces": "x" * 140_000,
}


@pytest.mark.parametrize("filler", FILLERS)
def test_a_monitor_shows_the_changes_in_the_middle_of_a_large_page(world, model_server, receiver, filler):
    pages = [
        FILLERS[filler].join(["", *prices, ""])
        for prices in (["tea: 19.99\n", "milk: 1.05"], ["tea: 24.50\nnew: cake\n", "milk: 1.15"])
    ]
    receiver.script = [Response(200, page) for page in pages]
    job = world.add(prompt="Go", monitor_url=receiver.url)
    assert [world.run(job)[0].state for _ in pages] == ["ok", "ok"]
    changes = model_server.told.partition("What changed:")[2].partition("All of it now:")[0]
    assert all(each in changes for each in ("19.99", "24.50", "cake", "1.05", "1.15"))
    assert len(changes) < 4000


def test_the_owner_is_told_when_there_are_more_changes_than_the_model_is_shown(world, receiver):
    receiver.script = [Response(200, FILLERS["lines"].replace("in stock", each)) for each in ("in", "out")]
    job = world.add(prompt="Go", monitor_url=receiver.url, deliver=receiver.target)
    for _ in range(2):
        world.run(job)
    assert ["bytes of differences" in each for each in world.attempts("sent")] == [False, True]


def test_a_monitor_that_is_too_large_to_compare_fails(world, model_server, tmp_path):
    run, _ = world.run(prompt="Go", monitor_script=write(tmp_path / "a.sh", "head -c 17000000 /dev/zero"))
    assert ("more than 16 MiB" in run.error, model_server.requests) == (True, [])


def test_a_monitor_that_fails_is_a_failed_run(world, receiver):
    receiver.script = [500]
    assert "HTTP 500" in world.run(prompt="Go", monitor_url=receiver.url)[0].error


@pytest.mark.parametrize(
    ("arguments", "reader"),
    [
        ("{prompt}", "sys.argv[1]"),
        ("--ask={prompt}", "sys.argv[1]"),
        ("{prompt_file}", "open(sys.argv[1]).read()"),
        ("", "sys.stdin.read()"),
    ],
)
def test_an_outside_agent_gets_the_prompt_as_data(world, model_server, tmp_path, arguments, reader):
    agent = write(tmp_path / "agent.py", f"import sys; print({reader})")
    prompt = "$(touch ran) `touch ran` '; touch ran {prompt_file}"
    _, said = world.run(
        prompt=prompt, agent_command=f"{sys.executable} {agent} {arguments}", workdir=tmp_path
    )
    assert (said.output.endswith(f"{prompt}\n"), "[SILENT]" in said.output) == (True, True)
    assert ((tmp_path / "ran").exists(), model_server.requests) == (False, [])


@pytest.mark.parametrize(
    "template", ["bash -c {prompt}", "sh -c 'agent {prompt}'", "{prompt}", "agent 'unclosed"]
)
def test_a_template_that_would_run_the_prompt_is_refused(world, template):
    with pytest.raises(InputError, match="agent_command"):
        world.add(prompt="Go", agent_command=template)


def test_an_outside_agents_empty_reply_is_a_failure(world):
    assert "empty" in world.run(prompt="Go", agent_command="true")[0].error


def test_the_global_outside_agent_does_not_override_a_jobs_own_restrictions(world, model_server):
    world.configure(agent=model_server.settings(command="echo outside"))
    assert [world.run(prompt="Go", **own)[1].output for own in ({}, {"toolsets": "none"})] == [
        "outside\n",
        "All quiet.",
    ]
