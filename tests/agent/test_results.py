"""An agent's files, searches, schemas and digests."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from matins import InputError
from matins.client.restricted import for_token
from tests.support.http_server import LoopbackServer, Response

SCHEMA = {"type": "object", "required": ["price"], "properties": {"price": {"type": "number"}}}
FOUND = {"title": "Tides", "url": "https://example.org/tides"}


def test_an_agent_attaches_what_it_made(world, model_server, tmp_path):
    model_server.calls = [
        ("write_file", {"path": "a.csv", "content": "1"}),
        ("attach_file", {"path": "a.csv"}),
        ("attach_file", {"path": "../elsewhere"}),
    ]
    run, _ = world.run(prompt="Go", toolsets=["files"], workdir=tmp_path)
    assert ([each.name for each in run.files], "outside" in model_server.tool_results[2]) == (["a.csv"], True)


def test_a_media_line_attaches_from_the_workdir_and_from_nowhere_else(
    world, model_server, tmp_path, receiver
):
    (folder := tmp_path / "work").mkdir()
    for file in (folder / "chart.png", tmp_path / "secret"):
        file.write_text("1")
    model_server.reply = f"Sales rose.\nMEDIA:{folder}/chart.png\nMEDIA:{tmp_path}/secret"
    run, output = world.run(prompt="Go", workdir=folder, deliver=receiver.target)
    world.deliver()
    assert ([each.name for each in run.files], output.output.strip()) == (["chart.png"], "Sales rose.")
    assert "secret is left out" in receiver.contents[0]


@pytest.fixture
def schema(tmp_path):
    (file := tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    return file


def test_the_model_is_asked_again_until_its_answer_fits(world, model_server, schema, monkeypatch):
    replies = ["It costs 30.", '{"price": "30"}', '```json\n{"price": 30}\n```']
    monkeypatch.setattr(type(model_server), "reply", property(lambda self: replies[len(self.requests) - 1]))
    run, output = world.run(prompt="Price?", output_schema=schema)
    assert (run.state, json.loads(output.output)) == ("ok", {"price": 30})
    assert "'30' is not of type 'number'" in model_server.told


def test_an_answer_that_never_fits_fails(world, model_server, schema):
    run, _ = world.run(prompt="Price?", output_schema=schema)
    assert (run.state, "does not fit its --output-schema" in run.error) == ("error", True)
    assert len(model_server.requests) == 3


@pytest.mark.parametrize("text", ["{", '{"type": "price"}'])
def test_what_is_no_schema_is_refused(world, schema, text):
    schema.write_text(text)
    with pytest.raises(InputError, match="is not"):
        world.add(prompt="Go", output_schema=schema)


@pytest.mark.parametrize(
    ("service", "answer", "path", "header"),
    [
        ("searxng", {"results": [FOUND | {"content": "High at 6"}]}, "/search", "authorization"),
        ("tavily", {"results": [FOUND | {"content": "High at 6"}]}, "/search", "authorization"),
        (
            "brave",
            {"web": {"results": [FOUND | {"description": "High at 6"}]}},
            "/res/v1/web/search",
            "x-subscription-token",
        ),
    ],
)
def test_each_search_service(world, model_server, service, answer, path, header):
    with LoopbackServer() as server:
        server.script = [Response(200, answer), 401]
        search = {"service": service, "url": server.url, "api_key": "swordfish-1234"}
        world.configure(agent=model_server.settings(search=search))
        model_server.calls = [("web_search", {"query": "tides"})] * 2
        run, _ = world.run(prompt="Go", toolsets=["search"])
    request = server.requests[0]
    query = request.json["query"] if request.body else dict(parse_qsl(urlsplit(request.path).query))["q"]
    assert (urlsplit(request.path).path, query, "swordfish" in request.headers[header]) == (
        path,
        "tides",
        True,
    )
    assert model_server.tool_results == ["Tides\nhttps://example.org/tides\nHigh at 6"]
    assert "answered HTTP 401" in run.error


def test_a_provider_searches_by_itself(world, model_server):
    world.configure(agent=model_server.settings(model="anthropic:small", base_url=model_server.url))
    assert world.run(prompt="Go", toolsets=["search"])[0].error is None
    assert [each["name"] for each in model_server.requests[0].json["tools"]] == ["web_search"]


def test_a_model_that_cannot_search_says_what_to_set(world):
    assert "[agent.search]" in world.run(prompt="Go", toolsets=["search"])[0].error


def test_the_web_tool_keeps_to_the_allowed_hosts_across_redirects(world, model_server, receiver):
    world.configure(agent=model_server.settings(allow_private_urls=True))
    other = receiver.url.replace("127.0.0.1", "localhost")
    receiver.script = [Response(200, "Welcome"), Response(302, "", {"location": other})]
    model_server.calls = [("web_fetch", {"url": url}) for url in (receiver.url, receiver.url, other)]
    world.run(prompt="Go", toolsets=["web"], allowed_hosts=["127.0.0.1"])
    assert ["Welcome" in each for each in model_server.tool_results] == [True, False, False]
    assert len(receiver.requests) == 2


def test_an_agent_reads_how_the_other_jobs_have_fared(world, model_server):
    failed, _ = world.run(name="backup", command="echo Disk full >&2; exit 3")
    model_server.calls = [
        ("job_overview", {}),
        ("list_runs", {"job": "backup"}),
        ("read_run_output", {"run_id": failed.id}),
        ("list_incidents", {}),
        ("list_runs", {"job": "nothing"}),
    ]
    assert world.run(prompt="Digest", toolsets=["history"])[0].state == "ok"
    overview, runs, output, incidents, unknown = model_server.tool_results
    assert {"job_name": "backup", "failed": 1}.items() <= json.loads(overview.splitlines()[0]).items()
    assert (json.loads(runs)["id"], json.loads(incidents)["job_name"]) == (failed.id, "backup")
    assert ("Disk full" in output, "no job 'nothing'" in unknown) == (True, True)


@pytest.mark.parametrize("line", ["**MEDIA:** Netflix is dearer in the US/EU", "MEDIA: prices rose by 10.5"])
def test_a_line_about_the_media_is_text(world, model_server, line):
    model_server.reply = line
    assert world.run(prompt="Go")[1].output.strip() == line


def test_a_reply_opens_no_file_that_its_job_keeps_closed(world, model_server, tmp_path):
    (script := tmp_path / "gate.sh").write_text("echo Wake")
    (tmp_path / "tax.txt").write_text("1")
    model_server.reply = "Here\nMEDIA:tax.txt"
    first, _ = world.run(prompt="Go", script=script)
    assert (first.files, world.go_on(world.client.reply(first.id, "Thanks"), "0s")[0].files) == ([], [])

    world.client.edit(first.job_id, toolsets=["files"])
    model_server.calls = [("write_file", {"path": "gate.sh", "content": "rm x"})]
    world.go_on(world.client.reply(first.id, "Thanks"), "0s")
    assert script.read_text() == "echo Wake"


def test_a_restricted_callers_prompt_gets_no_file(world, model_server, tmp_path):
    (tmp_path / "tax.txt").write_text("1")
    model_server.reply = "Here\nMEDIA:tax.txt"
    job = for_token(world.client, None, world.client.access.create("bot", "schedule")[0]).add(
        {"schedule": "daily", "prompt": "Go"}
    )
    assert world.run(world.client.edit(job.id, workdir=tmp_path))[0].files == []
