"""The recipes in examples/, as they stand."""

import os
import subprocess
import zlib
from pathlib import Path

import pytest

from tests.support.http_server import Response
from tests.support.platforms import Smtp
from tests.support.stack import BIN
from tests.support.waiting import until

RECIPES = Path(__file__).parents[2] / "examples" / "recipes"


@pytest.fixture
def stack(stack, model_server):
    stack.configure(agent__model="openai:small", agent__base_url=model_server.url)
    stack.env["PATH"] = f"{BIN}:{os.environ['PATH']}"
    return stack


def follow(stack, recipe, *arguments):
    subprocess.run([RECIPES / recipe / "add.sh", *arguments], env=stack.env, check=True, capture_output=True)
    stack.start("worker", "deliver")


def test_the_morning_brief(stack, model_server, receiver, tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (
        ["init", "-q"],
        ["commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Fix the login page"],
    ):
        subprocess.run([*git, *arguments], check=True)
    follow(stack, "morning-brief", tmp_path, receiver.target)
    run = stack.json("run", "morning-brief", "--wait")
    assert all(text in model_server.told for text in ("Fix the login page", "five bullets"))
    assert until(lambda: receiver.contents)[0].endswith("All quiet.")
    assert "Fix the login page" in stack.cli("output", run["id"], "--transcript").stdout
    assert "15 tokens" in stack.cli("runs").stdout


def test_the_page_watch(stack, model_server, receiver):
    pages = ["tea 3", "tea 3", "tea 4"]
    receiver.answer = lambda request: Response(200, pages.pop(0) if request.method == "GET" else "")
    follow(stack, "page-watch", receiver.url, "local")
    assert [stack.client.run("page-watch", wait=True).silent for _ in range(3)] == [False, True, False]
    assert (len(model_server.requests), "+tea 4" in model_server.told) == (2, True)


def test_the_backup_and_its_check(stack, receiver, tmp_path):
    (source := tmp_path / "source").mkdir()
    follow(stack, "backup-check", source, tmp_path, receiver.target)
    stack.cli("run", "backup", "--wait")
    assert "holds no files" in until(lambda: receiver.contents)[0]
    (source / "a").touch()
    stack.cli("run", "backup", "--wait")
    assert stack.finished(stack.client.job("backup-check"), 2)[1].silent


def test_the_report_with_a_chart(stack, receiver, tmp_path):
    (sales := tmp_path / "sales.csv").write_text("day,amount\n2027-01-04,10\n2027-01-05,32.5\n")
    follow(stack, "chart-report", sales, receiver.target)
    assert "[chart.png" in stack.cli("run", "chart-report", "--trial").stderr
    run = stack.json("run", "chart-report", "--wait")
    assert "42.50 in all" in until(lambda: receiver.contents)[0]
    stack.cli("files", run["id"], "--save", str(tmp_path / "saved"))
    pixels = zlib.decompressobj().decompress((tmp_path / "saved/chart.png").read_bytes().split(b"IDAT")[1])
    assert (len(pixels), len(receiver.requests)) == (300 * (1 + 100 * 3), 1)


def test_the_price_watch(stack, receiver):
    pages = [f"<p>{noise}</p><b id=price>{price}</b>" for noise, price in ((1, 30), (2, 30), (3, 25))]
    receiver.answer = lambda _: Response(200, pages.pop(0), {"content-type": "text/html"})
    follow(stack, "price-watch", receiver.url, "#price", "local")
    runs = [stack.client.run("price-watch", wait=True) for _ in range(3)]
    assert [run.silent for run in runs] == [False, True, False]
    assert "-30\n+25" in stack.client.output(runs[2].id).output


def test_the_rss_digest(stack, receiver, tmp_path):
    def titles(*in_the_feed, trial=False):
        items = "".join(f"<item><title>{each}</title><guid>{each}</guid></item>" for each in in_the_feed)
        receiver.script = [Response(200, f"<rss><channel>{items}</channel></rss>")]
        run = stack.client.run("rss-digest", wait=True, trial=trial)
        return stack.client.output(run.id).output.split()

    follow(stack, "rss-digest", receiver.url, tmp_path, "local")
    assert [titles("a", "b", trial=True), titles("a", "b"), titles("c"), titles("a", "c")] == [
        ["a", "b"],
        ["a", "b"],
        ["c"],
        [],
    ]


def test_the_weekly_digest(stack, model_server):
    with Smtp() as mail:
        stack.configure(
            **{f"platforms__email__{name}": each for name, each in mail.settings["email"].items()}
        )
        follow(stack, "weekly-digest", "me@example.org")
        stack.client.run(stack.client.add("manual", name="backup", command="exit 3"), wait=True)
        model_server.calls = [("list_incidents", {})]
        stack.cli("run", "weekly-digest", "--wait")
        assert until(lambda: mail.shown)[0].endswith("All quiet.")
    assert mail.requests[0]["Subject"].startswith("Your jobs, week to 20")
    assert "exited with code 3" in model_server.tool_results[0]
    assert "weekly-digest" in stack.cli("stats").stdout


def test_the_fan_in(stack, receiver, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    (folder / "a").touch()
    follow(stack, "fan-in", folder, receiver.target)
    assert "did not start" in stack.cli("run", "count", "--chain").stderr
    assert [run["job_name"] for run in stack.json("run", "size", "--chain")] == ["size", "report"]
    [sent] = until(lambda: [each.json["data"] for each in receiver.requests])
    assert ("1 files, " in sent["content"], sent["files"][0]["name"]) == (True, "names.txt")
    assert "--input" in stack.cli("run", "report").stderr
    assert "report" in stack.cli("remove", "count", "--yes").stderr
