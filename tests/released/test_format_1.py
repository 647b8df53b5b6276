"""What release 7da1846 stored opens whole and goes on working: where it lies, and from its backup."""

import httpx2
import pytest

from tests.released import format_1
from tests.support.waiting import lines, until

PRINTED, SECRETS = format_1.printed(), format_1.secrets()


@pytest.fixture
def topics():
    with format_1.Topics() as server:
        yield server


@pytest.fixture(params=["in place", "restored"])
def old(request, stack, redis_server, topics, model_server):
    """A stack on the release's data, with no role started."""
    stack.configure(redis_url=redis_server.url)
    format_1.surround(stack, topics, model_server)
    if request.param == "in place":
        format_1.load_store(redis_server.client)
    else:
        stack.cli("restore", format_1.BACKUP)
    return stack


def as_released(now, then):
    """`now`, without the fields that records have gained since."""
    if isinstance(now, dict) and isinstance(then, dict) and then:
        return {name: as_released(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    return now


def unworded(records):
    """A job's problems are put into words when it is read, and wording may change."""
    return [each | {"problems": len(each["problems"])} if "problems" in each else each for each in records]


def earlier(listing, job):
    """The job's records as the release left them, oldest first."""
    return [each for each in reversed(PRINTED[listing]) if each["job_name"] == job]


def test_it_opens_whole(old):
    for listing in format_1.LISTINGS:
        now, then = unworded(old.json(*listing.split())), unworded(PRINTED[listing])
        assert as_released(now, then) == then
    outputs = {id: old.client.output(id).model_dump(mode="json") for id in PRINTED["output"]}
    assert as_released(outputs, PRINTED["output"]) == PRINTED["output"]
    assert old.cli("secret", "webhook").stdout.strip() == SECRETS["webhook"]


@pytest.mark.parametrize("old", ["in place"], indirect=True)
def test_the_messages_in_the_queues_are_taken_with_no_beat_to_publish_them_again(old, topics):
    old.start("worker", "deliver")
    assert output_of(old.client, earlier("runs", "event")[0]["id"]) == "got an early event"
    assert "never tried" in until(lambda: topics.arrived["unsent"])[0]


def test_it_goes_on_working(old, topics, model_server):
    """One test, since starting the roles takes longer than all the rest."""
    old.env["MENDED"] = "yes"
    web = old.spawn(old.program, "web")
    old.start("beat", "worker --pool default --pool gpu", "deliver")
    client = old.client

    unfinished_runs_finish(client)
    waiting_entries_arrive(client, topics)
    dead_entries_can_be_redelivered(client, topics)
    the_letter_can_be_acknowledged(client)
    schedules_go_on(client)
    jobs_run_as_defined(client)
    the_incident_closes_on_recovery(client, topics)
    agents_remember(client, model_server)
    secrets_open_their_routes(client, old.url(web))

    # Last, so that a second copy has had the time to show.
    queued = [run["id"] for run in earlier("runs", "queued")]
    assert lines(old.folder / "queued.log") == queued
    until(lambda: {each.target for each in client.deliveries() if each.state != "delivered"} <= {"inbox"})
    # Jobs with no target tell the inbox of their troubles, but no result is left there.
    assert "run.finished" not in {letter.type for letter in client.inbox()}
    assert [len(topics.arrived[topic]) for topic in ("down", "unsent", "refusing")] == [2, 1, 1]


def output_of(client, run_id):
    run = client.wait(run_id, timeout=60)
    assert run.state == "ok", run
    return client.output(run_id).output.strip()


def unfinished_runs_finish(client):
    for job, output, attempt in (
        ("queued", "", 1),
        ("pooled", "on the gpu", 1),
        ("event", "got an early event", 1),
        ("grouped", "my turn", 1),
        ("retried", "mended", 2),
        ("interrupted", "", 2),
    ):
        ids = [run["id"] for run in earlier("runs", job)]
        assert {output_of(client, id) for id in ids} == {output}
        assert [(run.id, run.attempt) for run in reversed(client.runs(job))] == [(id, attempt) for id in ids]


def waiting_entries_arrive(client, topics):
    for entry in PRINTED["deliveries"]:
        if entry["state"] != "dead" and entry["job_name"] != "letter":
            until(lambda entry=entry: state_of(client, entry) == "delivered")
    in_order = [f"waited {run['id']}" for run in earlier("runs", "waiting")]
    assert [text.splitlines()[-1] for text in topics.arrived["down"]] == in_order
    assert "never tried" in topics.arrived["unsent"][0]
    report = [f"line {number} of a long report" for number in range(1, 401)]
    for topic in ("long-a", "long-b"):
        assert [line for line in "\n".join(topics.arrived[topic]).splitlines() if "report" in line] == report
    failure, gave_up = sorted(topics.arrived["ops"], key=lambda text: "no space left" not in text)
    assert "no space left" in failure
    assert earlier("deliveries", "dead")[0]["id"] in gave_up
    [standing] = until(lambda: topics.arrived["outage"])
    assert earlier("deliveries", "outage")[0]["id"] in standing


def state_of(client, entry):
    return next(each.state for each in client.deliveries(entry["job_id"]) if each.id == entry["id"])


def dead_entries_can_be_redelivered(client, topics):
    assert not topics.arrived["refusing"]
    assert {entry.job_name for entry in client.redeliver_dead()} == {"dead", "outage"}
    assert until(lambda: topics.arrived["refusing"])[0].strip().endswith("refused")
    assert until(lambda: topics.arrived["outage"][1:])[0].strip().endswith("outlasted")
    until(lambda: not client.job("dead").undelivered)
    assert client.job("dead").last_delivery_error is None


def the_letter_can_be_acknowledged(client):
    [letter] = client.inbox("api_server:session-1")
    client.acknowledge(letter.id)
    assert (client.inbox("api_server:session-1"), client.job("letter").undelivered) == ([], 0)


def schedules_go_on(client):
    for job in ("plain", "interval", "words"):
        before = len(earlier("runs", job))
        until(lambda job=job, before=before: len(client.runs(job, state="ok")) > before)
        assert client.runs(job, state="missed")[0].count > 1
    for job in ("one-time", "completed", "repeated", "paused"):
        assert len(client.runs(job)) == len(earlier("runs", job))


def jobs_run_as_defined(client):
    for job in ("variables", "function", "from-file", "leader"):
        before = PRINTED["output"][earlier("runs", job)[0]["id"]]["output"]
        assert output_of(client, client.run(job).id) == before.strip()
    latest, _ = client.runs("follower")
    assert output_of(client, latest.id) == "after first"


def the_incident_closes_on_recovery(client, topics):
    assert [each.id for each in client.incidents("failing")] == [earlier("incidents", "failing")[0]["id"]]
    assert output_of(client, client.run("failing").id) == "mended"
    assert client.incidents("failing") == []
    assert client.deliveries("failing")[0].type == "job.recovered"
    until(lambda: len(topics.arrived["ops"]) == 3)


def agents_remember(client, model_server):
    run = client.run("monitor", wait=True)
    assert (run.state, run.silent, model_server.requests) == ("ok", True, [])
    assert output_of(client, client.run("agent").id) == model_server.reply
    assert "version 4.2 came out" in model_server.told  # its note
    assert "**Version 4.2** is new." in model_server.told  # its last answer


def secrets_open_their_routes(client, url):
    def ask(method, path, secret, **options):
        return httpx2.request(
            method, f"{url}/api/v1{path}", headers={"authorization": f"Bearer {secret}"}, **options
        )

    job = {"schedule": "manual", "command": "true"}
    allowed = {
        scope: (
            ask("GET", "/jobs", token).status_code,
            ask("POST", "/jobs/overlap-allow/run", token).status_code,
            ask("POST", "/jobs", token, json=job).status_code,
        )
        for scope, token in SECRETS["tokens"].items()
    }
    assert allowed == {"read": (200, 403, 403), "schedule": (200, 202, 403), "admin": (200, 202, 201)}
    fired = ask("POST", f"/jobs/{client.job('event').id}/trigger", SECRETS["trigger"], content="a late event")
    assert output_of(client, fired.json()["id"]) == "got a late event"
