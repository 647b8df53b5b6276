"""An application that calls every method of the client. It is run by a Python that has matins-slim."""

import sys
import time

import matins
from matins import ConflictError, InputError, Matins, NotFoundError

hook, refusing_hook = sys.argv[1:]
unused = {name for name in dir(Matins) if not name.startswith("_")}


class Watched(Matins):
    def __getattribute__(self, name):
        unused.discard(name)
        return super().__getattribute__(name)


def until(probe):
    while not (value := probe()):  # the test has a timeout
        time.sleep(0.02)
    return value


def refusal(kind, method, *arguments, **options):
    try:
        method(*arguments, **options)
    except kind as error:
        return str(error)
    raise AssertionError(f"{arguments} {options} was accepted")


def jobs(client):
    job = client.add("30 8 * * 1-5", command="echo one", name="report", tz="Asia/Tokyo", deliver=[hook])
    assert job.next_run_at.strftime("%H:%M%z") == "08:30+0900"
    assert client.edit("report", command="echo $WORD", env={"WORD": "zwölf"}).revision != job.revision
    assert (client.pause(job).state, client.resume(job).state) == ("paused", "scheduled")
    refusal(ConflictError, client.edit, job, timeout="1m", if_revision=job.revision)
    assert "timeout" in refusal(InputError, client.add, "hourly", command="true", timeuot="1m")
    assert "timeout" in refusal(InputError, client.add, "hourly", command="true", timeout="soon")
    client.add_many([{"schedule": "last friday of the month at 5pm", "command": "true", "name": "spare"}])
    assert [each.name for each in client.jobs()] == ["report", "spare"]
    client.remove("spare")
    refusal(NotFoundError, client.job, "spare")


def runs(client):
    run = client.run("report", wait=True)
    assert (run.state, client.output(run.id).output.strip()) == ("ok", "zwölf")
    assert client.get_run(run.id).finished_at == run.finished_at

    fired = client.add("in 1s", call="json:dumps", args={"obj": [1, None]})
    [run] = until(lambda: client.runs(fired))
    assert "".join(piece.output for piece in client.follow(run.id)).strip() == "[1, null]"

    asked = client.run(client.add("manual", prompt="Give me a tip"), wait=True)
    assert (asked.input_tokens, client.output(asked.id).transcript[-1].text) == (10, "All quiet.")

    past = client.backfill(client.add("@daily", command="true", tz="UTC"), "2024-01-01", "2024-01-02T12:00")
    assert [client.wait(each.id).state for each in past] == ["ok", "ok"]

    # The client composes what follows from this end by itself.
    assert (
        client.cancel(client.run(client.add("manual", command="true", pool="idle")).id).state == "cancelled"
    )

    failing = client.add("manual", command="exit 3")
    assert client.run(failing, wait=True).exit_code == 3
    assert client.acknowledge_incident(client.incidents(failing)[0].id).acknowledged
    staged = client.run(client.add("manual", command="matins step a -- true; exit 3"), wait=True)
    assert client.steps(client.retry(staged.id, wait=True).id)[0].attempts == 1
    assert client.reply(asked.id, "Another", wait=True).reply_to == asked.id
    gated = client.add(
        "manual", command="matins ask Who? --choice me && matins ask Sure? --choice no", approve="start"
    )
    run = client.run(gated)
    client.approve(until(lambda: client.questions(gated))[0].id)
    client.answer(until(lambda: client.questions(gated))[0].id, "me")
    client.reject(until(lambda: client.questions(gated))[0].id)
    assert client.output(client.wait(run.id).id).output == "me\nno\n"
    drawn = client.run(client.add("manual", command='echo 1 > "$MATINS_FILES/a"'), wait=True)
    assert b"".join(client.read_file(drawn.id, client.files(drawn.id)[0].name)) == b"1\n"
    assert client.stats(drawn.job_id)[0].ok == 1
    assert client.enqueue("json:dumps", args={"obj": 1}, delay="100ms", wait=True).state == "ok"
    assert "/ping/" in client.ping_url(client.add("@daily", expect_ping=True))


def deliveries(client):
    until(lambda: client.deliveries("report", state="delivered"))
    assert [each.outcome for each in client.send(hook, "From the application")] == ["sent"]

    refused = client.add("manual", command="echo unwanted", deliver=[refusing_hook])
    client.run(refused)
    [entry] = until(lambda: client.deliveries(refused, state="dead"))
    for again in (lambda: client.redeliver(entry.id), client.redeliver_dead):
        assert again()
        until(lambda: client.deliveries(refused, state="dead"))
    client.discard(entry.id)
    assert client.discard_dead() == 0

    with matins.context.origin("api_server", "chat-1"):
        client.run(client.add("manual", command="echo for you", deliver=["origin"]), wait=True)
    [letter] = client.inbox("api_server:chat-1")
    assert "for you" in letter.content
    client.acknowledge(letter.id)
    assert client.inbox("api_server:chat-1") == []


def owners(client):
    assert client.set_group("api", rate="10/s") == client.groups()[0]
    assert client.set_tenant("acme", min_interval="5m") == client.tenants()[1]
    client.clone(
        client.add("@daily", command="true", tenant="acme", tags="eu", concurrency_group="api"), "copy"
    )
    assert all(each.paused_until for each in client.pause_many(tag="eu", until="1h"))
    assert len(client.resume_many(tag="eu")) == len(client.remove_many(tenant="acme")) == 2
    client.remove_group("api")
    client.remove_tenant("acme")
    assert [each.action for each in client.audit("copy")] == ["remove", "resume", "pause", "add"]


def operations(client):
    assert {role.kind for role in client.status().roles} == {"beat", "worker", "deliver"}
    client.add("@yearly", command="true", pool="idle")
    assert any("No worker serves its pool" in finding for finding in client.doctor())
    client.backup("all.backup")
    client.remove("report")
    client.restore("all.backup", replace=True)
    assert client.job("report").last_status == "ok"


with Watched() as client:
    for part in (jobs, runs, deliveries, owners, operations):
        part(client)
assert not unused, unused
print(matins.__file__)
