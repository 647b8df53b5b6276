"""`--task`, against an application's real Celery workers."""

import json
import sys
from contextlib import nullcontext

import psutil
import pytest

from matins import InputError
from matins.core.steps.link import Paused
from tests.support.applications import RabbitMq, ShopWorker, old_python
from tests.support.redis_server import RedisServer, free_port
from tests.support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

SET_UPS = [
    ("newest", "redis"),
    ("5.5", "redis"),
    *(pytest.param((version, "rabbitmq"), marks=pytest.mark.servers) for version in ("newest", "5.5")),
]


@pytest.fixture(scope="module", params=SET_UPS, ids="-".join)
def worker(request, tmp_path_factory):
    (version, broker), folder = request.param, tmp_path_factory.mktemp("shop")
    redis, python = RedisServer(folder / "redis"), sys.executable if version == "newest" else old_python()
    try:
        with (
            RabbitMq(folder) if broker == "rabbitmq" else nullcontext(redis) as server,
            ShopWorker(folder, server.url, redis.url, python) as worker,
        ):
            yield worker
    finally:
        redis.kill()


@pytest.fixture
def shop(world, worker):
    world.configure(celery={"shop": worker.settings})
    return worker


def send(world, task, schedule="manual", **options):
    return world.run(schedule=schedule, task=f"shop.{task}", **options)[0]


def end_of(world, run):
    return until(lambda: (found := world.go_on(run, "1s"))[0].finished and found, 30)


def test_its_return_value_is_the_output(world, shop):
    run = send(world, "echo", task_args="[1, null]", args={"region": "eu"}, task_options={"priority": "3"})
    assert (run.state, run.waiting_for) == ("waiting", "task")
    run, output = end_of(world, run)
    assert json.loads(output.output) == {"arguments": [1, None], "named": {"region": "eu"}, "priority": 3}
    assert (run.attempt, shop.done.count(run.id)) == (1, 1)


def test_its_exception_is_the_error_and_a_retry_is_a_new_task(world, shop):
    run, output = end_of(world, send(world, "fail", retries=1))
    assert (run.error, "in fail" in output.stderr) == ("Its task raised ValueError: No such customer", True)
    assert [each for each in shop.done if each.startswith(run.id)] == [run.id, f"{run.id}-2"]


def test_a_task_that_the_worker_does_not_know(world, shop):
    assert "knows no task shop.nothing" in end_of(world, send(world, "nothing"))[0].error


def test_a_task_that_no_worker_takes(world, shop):
    error = end_of(world, send(world, "echo", queue="nobody", timeout="2s"))[0].error
    assert "listens to the queue nobody" in error or "has no queue nobody" in error


def test_overlap_sees_the_tasks_real_end(world, shop):
    job = world.add("every 1m", task="shop.wait_for", task_args=["released"])
    for _ in range(2):
        world.tick("1m")
        world.work()
    (shop.folder / "released").touch()
    assert end_of(world, world.client.runs(job)[1])[1].output == "Released"
    assert world.states(job) == ["ok", "skipped"]


@pytest.mark.parametrize("ending", ["cancelled", "timeout"])
def test_a_cancel_or_a_timeout_revokes_it(world, shop, ending):
    run = send(world, "wait_for", task_args=["never"], timeout="1h")
    pid = int(until(lambda: (file := shop.folder / f"{run.id}.pid").exists() and file.read_text()))
    if ending == "cancelled":
        world.client.cancel(run.id)
    run, _ = world.go_on(run, "2h" if ending == "timeout" else "0s")
    assert (run.state, "No worker has it" in run.error) == (ending, False)
    until(lambda: not psutil.pid_exists(pid), 60)


def test_a_task_that_ignores_its_result_need_not_be_waited_for(world, shop):
    assert send(world, "echo", task_options={"ignore_result": "true"}).state == "ok"


def test_with_no_backend_it_says_only_that_it_was_sent(world, shop):
    world.configure(celery={"shop": {"broker_url": shop.settings["broker_url"]}})
    job = world.add("manual", task="shop.fail")
    assert "can only say that its task was sent" in job.notices[0]
    run, output = world.run(job)
    assert (run.state, output.output.startswith("Sent shop.fail")) == ("ok", True)
    until(lambda: run.id in shop.done)


@pytest.mark.parametrize("was_sent", [False, True])
def test_a_kill_around_the_send_loses_nothing_and_doubles_nothing_in_silence(world, shop, receiver, was_sent):
    gate = f"gate {was_sent}"
    run = world.client.run(
        world.add("manual", task="shop.wait_for", task_args=[gate], deliver=receiver.target)
    )
    attempt = world.claim()
    if was_sent:
        with pytest.raises(Paused):
            world.worker._actions["task"](attempt)
        until(lambda: run.id in shop.done)
    world.look("1m")
    world.work()
    (shop.folder / gate).touch()
    assert (end_of(world, run)[0].state, shop.done.count(run.id)) == ("ok", 1)
    world.deliver()
    assert ["may run twice" in each for each in receiver.contents] == [True, False][was_sent:]


def test_a_kill_while_it_looks_sends_nothing_again(world, shop):
    run = send(world, "echo", on_lost="report")
    world.tick("1s")
    world.claim()
    world.look("1m")
    assert (end_of(world, run)[0].state, shop.done.count(run.id)) == ("ok", 1)


@pytest.mark.parametrize("scheme", ["redis", "amqp"])
def test_a_broker_that_is_down(world, scheme):
    world.configure(celery={"shop": {"broker_url": f"{scheme}://me:swordfish@127.0.0.1:{free_port()}"}})
    error = send(world, "echo").error
    assert ("was not sent" in error, "swordfish" in error) == (True, False)


def test_a_pickled_result_is_never_loaded(world, own_redis, tmp_path):
    world.configure(celery={"shop": {"broker_url": own_redis.url, "result_backend": own_redis.url}})
    run = send(world, "echo")
    own_redis.client.set(f"celery-task-meta-{run.id}", f"cos\nmkdir\n(V{tmp_path}/loaded\ntR.")
    assert ("not JSON" in end_of(world, run)[0].error, (tmp_path / "loaded").exists()) == (True, False)


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({}, "Give --celery one of: a, shop"),
        ({"celery": "shpo"}, "Did you mean 'shop'"),
        ({"celery": "a", "task_args": "{"}, "write a list"),
        ({"celery": "a", "task_args": [float("nan")]}, "JSON"),
        ({"celery": "a", "task_options": {"expire": 1}}, "Did you mean 'expires'"),
    ],
)
def test_what_cannot_be_sent_is_refused(world, options, fix):
    world.configure(celery={name: {"broker_url": "redis://broker.invalid"} for name in ("a", "shop")})
    with pytest.raises(InputError, match=fix):
        world.add(task="shop.echo", **options)


class TestWithNoWorker:
    @pytest.fixture(autouse=True)
    def _broker(self, world, own_redis):
        world.configure(celery={"shop": {"broker_url": own_redis.url, "result_backend": own_redis.url}})
        self.sent = lambda: [json.loads(each)["headers"] for each in own_redis.client.lrange("celery", 0, -1)]

    def test_an_edit_does_not_make_a_waiting_run_do_something_else(self, world, code):
        run = send(world, "echo")
        world.client.edit(run.job_id, **code.shell("echo 1 >> done"), approve="start")
        assert (world.go_on(run, "1s")[0].waiting_for, code.done) == ("task", [])

    @pytest.mark.parametrize("dies", [False, True])
    def test_a_cancel_in_the_middle_of_a_look_revokes_too(self, world, dies):
        run = send(world, "echo")
        world.tick("1s")
        attempt = world.claim()
        world.client.cancel(run.id)
        attempt.stop("cancelled")
        if dies:
            world.look("1m")
        else:
            world.perform(attempt, world.worker._actions["task"])
        run, output = world.go_on(run, "0s")
        assert (run.state, output.stderr) == ("cancelled", f"Task {run.id} was revoked.\n")

    def test_only_a_task_that_is_waited_for_expires(self, world):
        for ignored in (False, True):
            send(world, "echo", task_options={"ignore_result": ignored})
        assert [bool(each["expires"]) for each in self.sent()] == [False, True]

    def test_a_broker_that_has_gone_since_was_sent_nothing(self, world, own_redis):
        send(world, "echo")
        own_redis.kill()
        assert "was not sent" in send(world, "echo").error
