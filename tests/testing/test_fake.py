import asyncio
from datetime import UTC, datetime
from unittest import mock

import pytest

import matins
from matins import Matins
from matins.testing import FakeMatins

CALL = "tests.testing.application:invoices"


def test_each_occurrence_on_the_way_runs_and_is_delivered():
    with FakeMatins(now=datetime(2027, 1, 4, tzinfo=UTC), destinations={"ops": "slack:C0123"}) as fake:
        fake.add("weekdays at 9", name="day", command='echo "$MATINS_SCHEDULED_FOR"', deliver="ops")
        fake.advance("7d")
    assert [each.content[-17:-15] for each in fake.delivered] == ["04", "05", "06", "07", "08"]
    assert {(each.target, each.type, each.job_name) for each in fake.delivered} == {
        ("slack:C0123", "run.finished", "day")
    }


def test_a_function_sees_the_tests_mocks_and_can_sleep_and_ask(fake_matins):
    with mock.patch("tests.testing.application.send") as send:
        send.return_value = None
        run = fake_matins.enqueue(CALL, delay="1h", deliver="telegram:5")
        fake_matins.advance("25h")
        fake_matins.answer(fake_matins.questions()[0].id, "yes")
        assert (fake_matins.wait(run.id).state, send.call_count) == ("ok", 2)
    assert [each.type for each in fake_matins.delivered] == ["run.question", "run.finished"]


def test_waiting_for_a_run_that_sleeps_does_not_hang(fake_matins):
    assert fake_matins.enqueue(CALL, wait=True).state == "waiting"


def test_a_prompt_or_a_task_gives_what_the_test_says(fake_matins):
    fake_matins.outputs["tip"] = "Be brief."
    run = fake_matins.run(fake_matins.add("manual", name="tip", prompt="A tip").id, wait=True)
    assert fake_matins.output(run.id).output == "Be brief."


def test_the_applications_own_clients_use_it_meanwhile():
    before = Matins(redis_url="redis://127.0.0.1:9")
    with FakeMatins() as fake:
        with FakeMatins():
            before.enqueue("json:dumps")
        for client in (before, Matins()):
            client.enqueue("json:dumps", args={"obj": 1})
        assert len(fake.runs()) == 2
    with pytest.raises(matins.StoreUnavailableError):
        before.runs()


def test_an_async_test_runs_what_is_due_in_a_thread(fake_matins):
    async def use():
        run = await matins.AsyncMatins().enqueue("asyncio:sleep", args={"delay": 0})
        with pytest.raises(matins.InputError, match="to_thread"):
            fake_matins.run_due()
        await asyncio.to_thread(fake_matins.run_due)
        return fake_matins.get_run(run.id).state

    assert asyncio.run(use()) == "ok"
