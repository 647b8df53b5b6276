"""What we take from Celery and kombu that is not in their documented interface, and so could go without a word."""

import inspect
import json

import pytest
from celery.concurrency.thread import TaskPool
from celery.worker import consumer, state
from kombu import Connection, Queue

from matins.celery.config import create_app
from matins.celery.transport import transport_options
from matins.core.settings import Settings
from matins.store import Store
from tests.support.waiting import until
from tests.support.world import World


@pytest.mark.parametrize(
    ("base", "method"),
    [
        *((consumer.Consumer, name) for name in ("ensure_connected", "create_task_handler", "call_soon_ack")),
        *((TaskPool, name) for name in ("register_with_event_loop", "on_apply", "on_stop")),
    ],
)
def test_each_method_that_we_override_is_still_there(base, method):
    assert callable(getattr(base, method))


def test_the_workers_state_still_has_what_we_read():
    assert (state.should_stop, state.all_total_count) == (None, [0])
    assert (len(state.reserved_requests), len(state.active_requests)) == (0, 0)
    assert "should_stop" in inspect.getsource(state.maybe_shutdown)
    assert "first_connection_attempt" in inspect.getsource(consumer.Consumer.ensure_connected)


def test_the_thread_pool_still_has_an_executor_whose_futures_it_hands_back():
    pool = TaskPool(limit=1)
    assert pool.on_apply(int, (), {}, callback=lambda value: None).f.result(30) is None
    assert pool.num_processes == 1
    pool.executor.shutdown()


def test_the_envelope_that_lua_writes_is_one_that_kombu_could_have(own_redis, tmp_path):
    world = World(own_redis.client, tmp_path)
    job = world.add(name='a "name"')
    store = Store(own_redis.client, own_redis.url, world.namespace)
    store.runs.request(job.id, world.store.jobs.get(job.id).definition, {"run1": None}, "manual")
    queue = f"{world.namespace}:runs"
    ours = json.loads(own_redis.client.lindex(queue, 0))

    options = transport_options(own_redis.url, world.namespace)
    with Connection(own_redis.url, transport_options=options) as connection:
        message = Queue("runs", channel=connection.default_channel).get(no_ack=True)
    arguments, keywords, _ = message.decode()
    assert (arguments[:2], keywords, message.headers["shadow"]) == (["run1", "runs"], {}, 'a "name"')

    with create_app(Settings(home=tmp_path, namespace=world.namespace), own_redis.url, store.broker) as app:
        app.send_task("matins.run", arguments, task_id="run1", shadow='a "name"')
    theirs = json.loads(own_redis.client.lindex(queue, 0))
    assert ours.keys() == theirs.keys()
    assert ours["headers"].items() <= theirs["headers"].items()
    assert ours["properties"].keys() <= theirs["properties"].keys()
    assert ours["properties"]["delivery_info"] == theirs["properties"]["delivery_info"]


def test_a_real_worker_outlives_rubbish_in_its_queue(stack, own_redis):
    stack.configure(redis_url=own_redis.url)
    [worker] = stack.start("worker")
    for rubbish in ("not json", "[]", '{"properties": 1}', b"\xff"):
        own_redis.client.lpush("matins:runs", rubbish)
        until(lambda: not own_redis.client.llen("matins:runs"))
    run = stack.client.run(stack.client.add("manual", command="true").id)
    assert (stack.client.wait(run.id, timeout=30).state, worker.poll()) == ("ok", None)
