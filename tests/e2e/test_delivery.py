import shutil
import subprocess
from itertools import pairwise
from time import monotonic

from tests.support.installing import ROOT, UV
from tests.support.platforms import TOKEN, Telegram
from tests.support.waiting import until


def test_the_example_plugin_once_installed_is_a_target(stack, tmp_path):
    source = shutil.copytree(ROOT / "examples" / "plugin", tmp_path / "source")
    subprocess.run(
        [UV, "pip", "install", "--quiet", "--target", tmp_path / "site", source], check=True, cwd=ROOT
    )
    stack.env |= {"PYTHONPATH": str(tmp_path / "site"), "JOURNAL_DIR": str(tmp_path)}
    assert (
        "a journal's name"
        in stack.cli("add", "@daily", "--command", "true", "--deliver", "journal:../x", code=2).stderr
    )
    stack.start("worker", "deliver")
    stack.cli("add", "@daily", "--name", "n", "--command", "echo hello", "--deliver", "journal:ops")
    stack.cli("run", "n")
    until(lambda: stack.client.deliveries(state="delivered"))
    assert "\nhello\n" in (tmp_path / "ops.md").read_text()


def test_two_processes_keep_one_pace_and_take_up_a_mended_token(stack):
    with Telegram() as telegram:
        arrivals = []
        telegram.show = lambda text, thread: arrivals.append((monotonic(), text.split()[-1]))
        stack.home.mkdir()
        config = f'[platforms.telegram]\napi_url = "{telegram.url}"\ntoken = "%s"\n'
        (stack.home / "matins.toml").write_text(config % "1:wrong")
        stack.start("beat", "worker", "deliver", "deliver")
        assert "rejected" in stack.cli("send", "telegram:5", "hi", code=1).stderr
        for number in range(3):
            stack.client.run(
                stack.client.add("@yearly", command=f"echo {number}", deliver="telegram:5"), wait=True
            )
        until(lambda: len(stack.client.incidents()) == 3)

        (stack.home / "matins.toml").write_text(config % TOKEN)
        until(lambda: len(stack.client.deliveries(state="delivered")) == 3)
        assert [text for _, text in arrivals] == ["0", "1", "2"]
        assert all(later - earlier > 0.5 for (earlier, _), (later, _) in pairwise(arrivals))
        assert stack.cli("send", "telegram:5", "hi").stdout == "Sent to telegram:5: message 1\n"
        assert "  rejected   HTTP 401" in stack.cli("deliveries").stdout
        until(lambda: not stack.client.incidents())


def test_the_inbox_from_the_command_line(stack):
    stack.start("worker")
    options = ["--name", "n", "--command", "echo hello", "--deliver", "origin", "--origin", "api_server:s1"]
    job = stack.json("add", "@daily", *options, "--no-wrap-response", "--ladder", "1m,2m")
    assert (job["origin"], job["ladder"]) == (
        {"platform": "api_server", "chat_id": "s1", "thread_id": None},
        ["1m", "2m"],
    )
    stack.cli("run", "n", "--wait")
    assert "no home channel" in stack.cli("list").stdout
    assert "Job n:" in stack.cli("doctor", code=1).stdout
    assert "\nhello\n" in stack.cli("inbox", "api_server:s1", "--ack-all").stdout
    assert stack.json("inbox") == []
