"""Every example in the docs works.

A page is followed in an empty home. If it takes something for granted, or its prose promises something, it has a
scene here: what comes before the `yield` sets it up, and what comes after checks the outcome.
"""

import json
import re
import shlex
import tomllib
from contextlib import contextmanager, nullcontext

import pytest

from tests.docs.pages import PAGES, ROOT, Page
from tests.docs.transcript import check_usage
from tests.support.platforms import TOKEN
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

SCENES = {}


def scene(name):
    page = (ROOT / "docs" / name).resolve(strict=True).relative_to(ROOT)
    return lambda function: SCENES.setdefault(str(page), contextmanager(function))


@pytest.mark.parametrize("page", [page for page in PAGES if page.blocks], ids=lambda page: page.name)
def test_the_examples_work(page, reader):
    with SCENES.get(page.name, nullcontext)(reader):
        reader.follow(page)


def test_the_commands_in_the_prose_exist():
    spans = {span for page in PAGES for span in page.code_spans if re.match("matins [a-z-]", span)}
    assert spans
    for command in sorted(spans):
        check_usage(command)


@scene("../README.md")
def readme(reader):
    reader.save("shop.py", "def fetch_invoices(): return [1, 2]\ndef send(rows): return f'Sent {len(rows)}'")
    yield
    client = reader.stack.client
    run = client.run(client.add("manual", call="invoices:main", workdir=reader.folder))
    client.answer(until(client.questions, 60)[0].id, "yes")
    assert client.output(client.wait(run.id, timeout=60).id).output.strip() == "Sent 2"


@scene("tutorial.md")
def tutorial(reader):
    yield
    [received] = [text for log in reader.folder.glob("*.log") if "POST / " in (text := log.read_text())]
    assert re.findall("Filesystem|Job 'backup' failed|Job 'backup' works again", received) == [
        "Filesystem",
        "Filesystem",
        "Job 'backup' failed",
        "Job 'backup' works again",
    ]


@scene("reference/steps.md")
def steps(reader):
    reader.start("matins worker")
    yield
    assert "Sending 3 rows" in reader.printed


@scene("reference/files.md")
def files(reader):
    reader.start("matins worker")
    yield
    assert "Filesystem" in (reader.folder / "reports/disks.txt").read_text()


@scene("reference/pipelines.md")
def pipelines(reader):
    reader.start("matins worker")
    yield
    client = reader.stack.client
    outputs = [client.output(run.id).output for run in client.runs("report")]
    assert outputs == ["7 orders\n", "12 orders\n340 visits\n"]


@scene("reference/jobs.md")
def jobs(reader):
    reader.start("matins worker")
    yield
    assert reader.stack.client.output(reader.stack.client.runs("rent")[0].id).unsent[0].content == "Pay $50"


@scene("reference/applications.md")
def applications(reader):
    reader.start("matins beat", "matins worker")
    yield
    assert ("Report for 7" in reader.printed, "Built" in reader.printed) == (True, True)
    reader.type("python -m pytest -q test_reports.py")


@scene("how-to/from-celery-beat.md")
def from_celery_beat(reader):
    yield
    assert [(job.task, job.state) for job in reader.stack.client.jobs()] == [("shop.report", "scheduled")]


@scene("reference/questions.md")
def questions(reader):
    reader.start("matins worker")
    yield
    client = reader.stack.client
    run_id = client.answer(until(client.questions)[0].id, "yes").run_id
    assert client.output(client.wait(run_id, timeout=60).id).output.strip() == "Sent 3"


@scene("how-to/approve-an-agent.md")
def approve_an_agent(reader):
    client, text = reader.stack.client, "Thank you all for a good week."
    reader.model.calls = [("send_message", {"target": "team", "text": each}) for each in ("Thanks.", text)]
    reader.start("matins worker", "matins deliver")
    yield
    client.reject(until(client.questions, 60)[0].id, "Too short")
    [question] = until(client.questions, 60)
    assert question.text in (ROOT / "docs/how-to/approve-an-agent.md").read_text()
    client.approve(question.id)
    [sent] = until(lambda: [each for each in reader.receiver.requests if each.path == "/team"])
    assert sent.json["data"]["content"].endswith(text)


@scene("python.md")
def python(reader):
    reader.start("matins worker")
    yield
    assert "ok Filesystem" in reader.printed


@scene("how-to/use-from-an-app.md")
def use_from_an_app(reader):
    reader.start("matins worker")
    yield
    assert "ok built" in reader.printed


@scene("how-to/send-results.md")
def send_results(reader):
    reader.substitutes["123456789:YOUR-BOT-TOKEN"] = TOKEN
    yield
    assert reader.telegram.shown == ["Hello"]


@scene("how-to/run-an-agent.md")
def run_an_agent(reader):
    reader.start("matins worker")
    yield
    assert "Give me one writing tip" in reader.model.told


@scene("how-to/job-files.md")
def job_files(reader):
    yield
    exported = tomllib.loads((reader.folder / "exported.toml").read_text())
    assert [job["name"] for job in exported["jobs"]] == ["disk", "brief"]


@scene("how-to/from-cron.md")
def from_cron(reader):
    reader.install("crontab", prints="0 9 * * * echo mine")
    reader.substitutes["/etc/cron.d/reports"] = str(
        reader.save("cron.d/reports", "0 8 * * * root echo ours\n")
    )
    yield
    assert [job.command for job in reader.stack.client.jobs()] == ["echo mine", "echo ours"]


@scene("how-to/from-hermes.md")
def from_hermes(reader):
    job = {
        "id": "0123456789ab",
        "name": "tip",
        "prompt": "Go",
        "schedule": {"kind": "cron", "expr": "0 9 * * *"},
    }
    reader.save(".hermes/cron/jobs.json", json.dumps({"jobs": [job]}))
    yield
    assert [job.name for job in reader.stack.client.jobs()] == ["tip"]


@scene("how-to/from-openclaw.md")
def from_openclaw(reader):
    def listing(name, id):
        job = {
            "id": f"0b0e7a52-1d3c-4f6b-9a21-5c8d7e90f1a{id}",
            "name": name,
            "schedule": {"kind": "cron", "expr": "0 9 * * *"},
            "payload": {"kind": "agentTurn", "message": "Go"},
        }
        return json.dumps({"version": 1, "jobs": [job]})

    reader.save(".openclaw/cron/jobs.json", listing("filed", 1))
    reader.install("openclaw", prints=listing("printed", 2))
    yield
    assert [job.name for job in reader.stack.client.jobs()] == ["filed", "printed"]


@scene("how-to/use-the-api.md")
def use_the_api(reader):
    reader.start("matins web")
    yield
    reader.save("event.json", "{}")
    reader.type(re.search("(?m)^curl .*", reader.printed)[0] + " --fail")
    assert len(reader.stack.client.runs("deploy-notes")) == 1


@scene("how-to/mcp.md")
def mcp(reader):
    yield
    server = json.loads(Page(ROOT / "docs/how-to/mcp.md").blocks[0].text)["mcpServers"]["matins"]
    check_usage(shlex.join([server["command"], *server["args"]]))


@scene("how-to/write-a-plugin.md")
def write_a_plugin(reader):
    yield
    # What installing the package would leave behind.
    [(group, points)] = tomllib.loads((reader.folder / "pyproject.toml").read_text())["project"][
        "entry-points"
    ].items()
    reader.save("journal-1.dist-info/METADATA", "Name: journal\nVersion: 1\n")
    reader.save("journal-1.dist-info/entry_points.txt", f"[{group}]\njournal = {points['journal']}\n")
    reader.type("PYTHONPATH=. matins send journal:ops Hello")
    assert (reader.folder / "ops.md").read_text() == "Hello\n"


@scene("how-to/deploy.md")
def deploy(reader):
    server = RedisServer(reader.folder / "redis")
    reader.substitutes[r"redis://\S+"] = server.url
    try:
        yield
        until(lambda: len(reader.stack.client.status().roles) >= 6)
    finally:
        server.kill()


@scene("how-to/monitor.md")
def monitor(reader):
    reader.start("matins beat", "matins worker", "matins deliver")
    yield


@scene("how-to/back-up.md")
def back_up(reader):
    job = reader.stack.client.add("@daily", command="date")
    yield
    assert [each.id for each in reader.stack.client.jobs()] == [job.id]


@scene("reference/failures.md")
def failures(reader):
    client = reader.stack.client
    reader.start("matins worker")
    client.run(client.add("manual", command="false"), wait=True)
    reader.substitutes["INCIDENT"] = client.incidents()[0].id
    yield
    assert client.incidents()[0].acknowledged


@scene("reference/delivery.md")
def delivery(reader):
    client = reader.stack.client
    reader.start("matins worker")
    client.run(
        client.add("manual", command="date", origin="api_server:session-1", deliver=["origin"]), wait=True
    )
    reader.substitutes["ENTRY"] = client.inbox()[0].id
    yield
    assert client.inbox() == []


@scene("reference/platforms.md")
def platforms(reader):
    reader.stack.client.send(reader.receiver.target, "Hello")
    [request] = reader.receiver.requests
    reader.python_variables = {
        "secret": reader.stack.cli("secret", "webhook").stdout.strip(),
        "request_body": request.body,
        "request_headers": request.headers,
    }
    yield
