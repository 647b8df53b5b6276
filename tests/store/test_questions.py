"""A question's life: its entries, its one answer, its reminder and its end."""

import pytest

from matins import ConflictError, InputError
from matins.core.model.question import Asking

HOOK = "webhook:http://127.0.0.1:9/a"


def test_the_first_valid_answer_wins_and_a_later_one_is_told_of_it(world, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ann")
    question = world.ask(choices=["yes", "no"])
    with pytest.raises(InputError, match="choices: yes, no"):
        world.client.answer(question.id, "maybe")
    assert world.client.approve(question.id).answer == "yes"
    for late in ("no", "maybe"):
        with pytest.raises(ConflictError, match="answered 'yes' by ann, at 2027-01-04 00:00 UTC"):
            world.client.answer(question.id, late)
    assert (world.states(), len(world.broker.queues["runs"])) == (["queued"], 1)


def test_an_answer_at_the_moment_of_expiry_is_too_late(world):
    question = world.ask(timeout="1h")
    world.advance("1h")
    with pytest.raises(ConflictError, match="No one answered it by 2027-01-04 01:00"):
        world.store.questions.answer(question, "yes", "ann")


def test_an_answer_just_before_the_run_waits_again_is_not_missed(world):
    question = world.ask()
    world.redis.zadd(world.key("waiting"), {question.run_id: 0})  # as if woken by something else
    world.tick()

    def action(attempt):
        try:
            attempt.asker.ask(Asking("Send them?"))
        finally:
            world.store.questions.answer(question, "yes", "ann")

    world.perform(world.claim(), action)
    assert world.states() == ["queued"]


@pytest.mark.parametrize(
    ("typed", "understood"),
    [
        ("Yes!", ("approve", None)),
        ("approve", ("approve", None)),
        ("No, too rude.", ("reject", "too rude.")),
        ("reject:\nsee http://x/answer/" + "a" * 48, ("reject", "see http://x/answer/***")),
        *((each, None) for each in ("yes, but only one", "ok", "nothing wrong", "approve?", " ")),
    ],
)
def test_only_a_plain_yes_approves(world, typed, understood):
    world.client.run(world.add(approve="start"))
    world.finish(world.claim())
    [question] = world.client.questions()
    if understood:
        answered = world.client.answer(question.id, typed)
        assert (answered.answer, answered.reason) == understood
    else:
        with pytest.raises(InputError):
            world.client.answer(question.id, typed)


@pytest.mark.parametrize("end", ["cancel", "remove"])
def test_it_is_withdrawn_with_its_run_and_is_not_sent_after_that(world, end):
    question = world.ask(world.add("@yearly", deliver=HOOK))
    world.attempts("transient")
    world.client.cancel(question.run_id) if end == "cancel" else world.client.remove(question.job_id)
    world.beat("1h")
    assert (world.client.questions(), world.attempts("sent"), world.client.deliveries()) == ([], [], [])
    with pytest.raises(ConflictError, match="withdrawn"):
        world.client.answer(question.id, "yes")


def test_with_no_target_it_waits_in_the_inbox_until_it_is_answered(world):
    question = world.ask()
    [letter] = world.client.inbox()
    assert (letter.type, f"matins answer {question.id}" in letter.content, "/answer/" in letter.content) == (
        "run.question",
        True,
        False,
    )
    world.client.answer(question.id, "yes")
    world.beat()
    assert (world.client.inbox(), world.client.status().counts.undelivered) == ([], 0)


def test_it_climbs_the_ladder_and_is_reminded_of_once(world):
    world.ask(world.add("@yearly", deliver="webhook:http://127.0.0.1:9/results", ask_target=HOOK))
    world.attempts("transient")
    world.beat("1h")
    assert (len(world.attempts("sent")), world.entries()[0].target) == (1, HOOK)
    sent = []
    for _ in range(11):
        world.beat("1h")
        sent.append([each.partition(" Job")[0] for each in world.attempts("sent")])
    assert sent == [[]] * 7 + [["Reminder:"]] + [[]] * 3


def test_one_that_cannot_be_delivered_is_an_incident_until_it_arrives(world):
    world.configure(delivery={"failure_target": "webhook:http://127.0.0.1:9/ops"})
    job = world.add("@yearly", deliver=HOOK, overlap="allow")
    question = world.ask(job)
    world.attempts("permanent")
    world.beat()
    [incident], [alert] = world.client.incidents(), world.attempts("sent")
    assert (incident.kind, question.id in incident.error, "matins questions" in alert) == (
        "question",
        True,
        True,
    )
    world.result(job, "")
    assert world.client.incidents() == [incident]
    world.client.redeliver_dead()
    world.attempts("sent")
    world.beat()
    assert world.client.incidents() == []


def test_one_that_expires_on_the_ladder_is_an_incident(world):
    world.ask(world.add("@yearly", deliver=HOOK), timeout="1m", default="no")
    world.attempts("transient")
    world.beat("1m")
    [incident] = world.client.incidents()
    assert "No one answered" in world.client.inbox()[0].content
    world.client.acknowledge_incident(incident.id)
    assert world.client.incidents() == []


def test_old_questions_do_not_pile_up(world):
    for _ in range(102):
        world.client.remove(world.ask().job_id)
    world.beat()
    world.beat("400d")
    assert (
        len(world.client.questions(all=True))
        == sum(key.startswith("question:") for key in world.dump())
        == 100
    )
