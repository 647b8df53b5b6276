import pytest
from standardwebhooks import Webhook

from matins.core.model.time import instant
from tests.support.http_server import DROP, HANG, Receiver, Response


def test_a_result_arrives_signed_wrapped_and_described(world, receiver):
    job = world.add("every 5m", name="disk", deliver=receiver.target)
    run = world.result(job, "93% füll\n")
    world.deliver()
    [request], [entry] = receiver.requests, world.entries()
    assert (request.headers["webhook-id"], entry.state) == (entry.id, "delivered")
    assert Webhook(world.services.webhook_secret()).verify(request.body, request.headers) == {
        "type": "run.finished",
        "timestamp": "2027-01-04T00:00:00+00:00",
        "data": {
            "content": f"Cronjob Response: disk\n(job_id: {job.id})\n-------------\n\n93% füll",
            "metadata": {
                "cron": {
                    "job_id": job.id,
                    "job_name": "disk",
                    "schedule": "every 5m",
                    "deliver": [receiver.target],
                    "status": "ok",
                    "ran_at": "2027-01-04T00:00:00+00:00",
                    "run_id": run.id,
                }
            },
        },
    }


def test_metadata_is_the_same_without_the_envelope_and_on_a_failure(world, receiver):
    world.configure(delivery={"wrap_response": False})
    job = world.add(deliver=receiver.target)
    world.result(job, "plain")
    world.result(job, "[SILENT]", state="error", error="disk full")
    world.deliver()
    good, bad = (request.json["data"]["metadata"]["cron"] for request in receiver.requests)
    assert (set(good), good["job_name"], bad["status"]) == (set(bad), job.id, "error")
    assert receiver.contents[0] == "plain"
    assert "failed. disk full" in receiver.contents[1]


@pytest.mark.parametrize("output", ["", "[SILENT] nothing new"])
def test_a_silent_result_is_saved_and_not_sent(world, receiver, output):
    run = world.result(world.add(deliver=receiver.target), output)
    assert (world.entries(), world.client.output(run.id).output) == ([], output)


@pytest.mark.parametrize(
    ("response", "outcome", "seconds"),
    [
        (204, "sent", None),
        (500, "transient", 120),
        (404, "transient", 120),
        (429, "transient", 120),
        (Response(429, headers={"retry-after": 7}), "wait", 7),
        (Response(503, headers={"retry-after": "1e99"}), "wait", 86_400),
        (Response(503, headers={"retry-after": "Thu, 01 Jan 2015 00:00:00 GMT"}), "wait", 1),
        (Response(503, headers={"retry-after": "nan"}), "transient", 120),
        (410, "permanent", None),
        (403, "permanent", None),
        (401, "rejected", 60),
        (Response(307, headers={"location": "/elsewhere"}), "permanent", None),
        (DROP, "unknown", 120),
        (HANG, "unknown", 120),
    ],
)
def test_each_answer_has_its_outcome(world, receiver, response, outcome, seconds):
    world.configure(delivery={"timeout": "1s" if response == HANG else "30s"})
    receiver.script = [response]
    world.result(world.add(deliver=receiver.target))
    world.deliver()
    [entry] = world.entries()
    assert [attempt.outcome for attempt in entry.attempts] == [outcome]
    assert (entry.next_retry_at and (instant(entry.next_retry_at) - world.now) // 1000) == seconds
    assert len(receiver.requests) == 1


def test_a_retry_sends_what_was_frozen_signed_with_todays_secret(world, receiver):
    world.configure(destinations={"ops": receiver.target})
    job = world.add("every 1h", name="old", deliver="ops")
    receiver.script = [503]
    world.result(job)
    world.deliver()
    world.client.edit(job.id, name="new", deliver="local")
    world.configure(destinations={}, platforms={"webhook": {"secret": "whsec_bWVuZGVk"}})
    world.tick("2m")
    world.deliver()
    first, second = receiver.requests
    assert (first.body, first.headers["webhook-id"]) == (second.body, second.headers["webhook-id"])
    assert Webhook("whsec_bWVuZGVk").verify(second.body, second.headers)


def test_targets_succeed_or_fail_separately_and_a_repeated_one_gets_one_copy(world, receiver, down_receiver):
    world.configure(destinations={"ops": receiver.target})
    world.result(world.add(deliver=[down_receiver.target, receiver.target, "ops"]))
    world.deliver()
    assert [entry.state for entry in world.entries()] == ["retrying", "delivered"]


def test_a_destination_that_left_the_settings_is_a_dead_entry_until_it_is_back(world, receiver):
    world.configure(destinations={"ops": receiver.target})
    job = world.add(deliver="ops")
    world.configure()
    world.result(job)
    world.deliver()
    assert "'ops' is not a target" in world.client.job(job.id).last_delivery_error
    world.configure(destinations={"ops": receiver.target})
    world.client.redeliver_dead()
    world.deliver()
    assert len(receiver.requests) == 1


def test_one_targets_password_is_used_but_never_shown_or_sent_to_another(world, receiver):
    with Receiver() as guarded:
        guarded.script = [410]
        world.result(world.add(deliver=[guarded.target.replace("//", "//me:swordfish@"), receiver.target]))
        world.deliver()
        assert guarded.requests[0].headers["authorization"] == "Basic bWU6c3dvcmRmaXNo"
    assert "swordfish" not in str([receiver.requests[0].body, world.entries(), world.client.jobs()])


def test_a_damaged_entry_dies_and_the_next_is_sent(world, receiver):
    job = world.add(deliver=receiver.target)
    world.result(job)
    world.result(job)
    world.redis.set(world.key(f"message:{world.entries()[0].id}"), "junk")
    world.deliver()
    assert [entry.state for entry in world.entries()] == ["dead", "delivered"]


def test_a_destination_can_have_a_secret_of_its_own(world, receiver):
    own, other = "whsec_" + "A" * 44, f"{receiver.target}-other"
    world.configure(
        destinations={"Ops": f"local, {receiver.target}"}, platforms={"webhook": {"secrets": {"ops": own}}}
    )
    for target in ("ops", other):
        world.result(world.add(deliver=target))
        world.deliver()
    for request, secret in zip(receiver.requests, [own, world.client.webhook_secret()], strict=True):
        assert Webhook(secret).verify(request.body, dict(request.headers))
        assert request.headers["webhook-signature"].count("v1,") == 1
    assert world.client.webhook_secret.of_destination("OPS") == own
    with pytest.raises(ValueError, match="no destination of that name"):
        world.configure(platforms={"webhook": {"secrets": {"ops": own}}})


def test_a_short_secret_is_warned_of(world, receiver):
    world.configure(platforms={"webhook": {"secret": "whsec_c2hvcnQ="}})
    for said in (world.add(deliver=receiver.target).notices, world.client.doctor()):
        assert any("only 5 bytes" in each for each in said)
