import json
import signal

import httpx2
import pytest
import redis

from tests.support.redis_server import RedisServer, free_port
from tests.support.stack import BIN
from tests.support.waiting import alive, lines, until

INLINE = """
import json, threading, time
from matins import context

everyone = threading.Barrier(50)
NAMES = ["MATINS_JOB_NAME", "MATINS_RUN_ID", "MATINS_DELIVER_CHAT_ID", "MATINS_DELIVER_THREAD_ID", "OWN"]

def look():
    everyone.wait(60)
    seen = [context.get(name) for name in NAMES]
    everyone.wait(60)
    return seen

def watch_threads():
    # Celery sends this signal in the run's own thread, once the run is over.
    from celery.signals import task_postrun

    def note(**_):
        with open(__file__ + ".after", "a") as file:
            print(context.get("MATINS_DELIVER_THREAD_ID"), file=file)

    task_postrun.connect(note, weak=False)

def hang():
    while True:
        time.sleep(1)

def die():
    import os
    os.kill(os.getpid(), 9)

def hold_the_gil():
    import ctypes
    ctypes.PyDLL(None).sleep(6)
    return "let go"
"""


@pytest.fixture
def inline(stack):
    (stack.folder / "jobs.py").write_text(INLINE)
    return lambda function, **options: stack.client.add(
        "@yearly", call=f"jobs:{function}", inline=True, workdir=stack.folder, **options
    )


def test_50_simultaneous_inline_jobs_each_see_only_their_own_context(stack, inline):
    stack.configure(deliver_thread_id="the worker's")
    stack.start("worker")
    stack.client.run(inline("watch_threads").id, wait=True)
    jobs = [
        inline("look", name=f"j{n}", deliver=f"webhook:http://h/{n}", env={"OWN": str(n)}) for n in range(50)
    ]
    runs = [stack.client.run(job.id) for job in jobs]
    for n, run in enumerate(runs):
        assert stack.client.wait(run.id).state == "ok"
        assert json.loads(stack.client.output(run.id).output) == [
            f"j{n}",
            run.id,
            f"http://h/{n}",
            "",
            str(n),
        ]
    until(lambda: len(lines(stack.folder / "jobs.py.after")) == 51)
    assert set(lines(stack.folder / "jobs.py.after")) == {"the worker's"}


def test_an_inline_overrun_is_fenced_off_and_the_worker_restarts(stack, inline):
    _, worker = stack.start("beat", "worker -c 1")
    assert stack.client.run(inline("hang", timeout="300ms").id, wait=True).state == "timeout"
    assert stack.client.run(stack.client.add("@yearly", command="true").id, wait=True).state == "ok"
    assert worker.log.read_text().count('"ready"') == 2


def test_under_up_it_is_the_supervisor_that_restarts_it(stack, inline):
    up, worker = stack.up(), stack.roles()["worker"]
    assert stack.client.run(inline("hang", timeout="300ms").id, wait=True).state == "timeout"
    until(lambda: stack.roles().get("worker", worker) != worker)
    assert "already running" not in up.log.read_text()
    assert up.log.read_text().count("starting; Ctrl-C stops") == 1


@pytest.mark.parametrize(("function", "state"), [("die", "error"), ("hold_the_gil", "ok")])
def test_an_inline_function_takes_down_no_second_worker(stack, inline, function, state):
    _, *workers = stack.start("beat", "worker", "worker")
    run = stack.client.run(inline(function).id, wait=True)
    assert (run.state, run.attempt) == (state, 2)
    assert int(run.worker.partition("@")[0]) in {each.pid for each in workers if each.poll() is None}


def test_what_a_run_leaves_behind_can_print_even_after_its_worker_has_gone(stack):
    [worker] = stack.start("worker")
    left = "until [ -e go ]; do sleep 0.05; done; seq 100000 && seq 100000 >&2 && touch done"
    job = stack.client.add("manual", command=f"nohup sh -c '{left}' &", workdir=stack.folder)
    try:
        assert stack.client.run(job, wait=True).state == "ok"
        worker.terminate()
        worker.wait(30)
    finally:
        (stack.folder / "go").touch()
    until((stack.folder / "done").exists)


def test_few_open_files_lower_the_concurrency_and_fail_no_run(stack):
    leader = stack.client.add("manual", command="echo input")
    followers = stack.client.add_many([{"schedule": "manual", "command": "sleep 1", "after": leader.id}] * 64)
    worker, sender = (
        stack.spawn("sh", "-c", f"ulimit -n 256; exec {stack.program} {role}")
        for role in ("worker", "deliver")
    )
    until(lambda: len(stack.pids()) == 2, 60)
    stack.client.run(leader)
    assert {stack.finished(job)[0].state for job in followers} == {"ok"}
    assert {role.kind: role.concurrency for role in stack.client.status().roles} == {
        "worker": 17,
        "deliver": 69,
    }
    assert "lowered from 64 to 17" in worker.log.read_text()
    assert "lowered from 256 to 69" in sender.log.read_text()


def test_a_full_worker_holds_back_no_run(stack):
    stack.start("worker -c 1")
    job = stack.client.add(
        "@yearly", command="echo $$ >> started; sleep 100", workdir=stack.folder, overlap="allow"
    )
    for _ in range(3):
        stack.client.run(job.id)
    until(lambda: lines(stack.folder / "started"))
    stack.start("worker -c 2")  # and no beat, which would republish a run that was held back
    until(lambda: len(lines(stack.folder / "started")) == 3)
    for run in stack.client.runs():
        assert stack.json("cancel", run.id)["id"] == run.id
    assert {run.state for run in stack.finished(job, 3)} == {"cancelled"}


@pytest.mark.parametrize("separate_broker", [False, True])
def test_a_backlog_holds_up_no_retry_and_is_taken_no_faster_than_slots_free(
    stack, own_redis, separate_broker
):
    stack.configure(redis_url=own_redis.url, policy__retry_backoff="100ms")
    stack.configure(**({"broker_url": own_redis.url.replace("/0", "/1")} if separate_broker else {}))
    broker = redis.Redis(port=own_redis.port, db=int(separate_broker))
    waits = "until [ -e open$MATINS_ATTEMPT ]; do sleep 0.05; done"
    first = stack.client.run(
        stack.client.add("manual", command=f"{waits}; false", workdir=stack.folder, retries=1)
    )
    slow = stack.client.add("manual", command="sleep 100", overlap="allow")
    for _ in range(20):
        stack.client.run(slow)
    stack.start("worker -c 6")
    until(lambda: stack.client.status().counts.running == 6)
    assert broker.llen("matins:runs") == 15

    (stack.folder / "open1").touch()
    until(lambda: broker.llen("matins:runs") == 14)
    stack.start("beat")  # only now, or the retry could take the slot that it has just left
    until(lambda: broker.llen("matins:runs") == 15 and first.id.encode() in broker.lindex("matins:runs", -1))
    stack.client.cancel(next(run for run in stack.client.runs(slow) if run.state == "running"))
    until(lambda: stack.client.get_run(first.id).attempt == 2)
    assert broker.llen("matins:runs") == 14


def test_a_run_goes_only_to_its_pool(stack):
    stack.start("worker")
    added = stack.cli("add", "@yearly", "--command", "true", "--pool", "gpu", "--name", "train")
    assert "matins worker --pool gpu" in added.stderr
    waiting = stack.client.run("train")
    assert stack.client.run(stack.client.add("@yearly", command="true").id, wait=True).state == "ok"
    assert stack.client.get_run(waiting.id).state == "queued"
    [gpu] = stack.start("worker --pool gpu")
    assert stack.client.wait(waiting.id).worker.startswith(f"{gpu.pid}@")


def test_a_run_that_outlasts_the_grace_period_is_ended_and_handed_back(stack):
    stack.configure(worker__grace="200ms")
    [worker] = stack.start("worker")
    job = stack.client.add("@yearly", command="echo $$ >> started; sleep 100", workdir=stack.folder)
    run = stack.client.run(job.id)
    [child] = until(lambda: lines(stack.folder / "started"))
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(30) == 0
    assert (stack.client.get_run(run.id).state, alive(child)) == ("queued", False)


def begin_long_run(stack):
    """Under `matins up`, with `down --wait` waiting for it past the grace period. It ends when `go` exists."""
    stack.configure(worker__grace="200ms")
    up = stack.up()
    command = "echo $$ >> started; until [ -e go ]; do sleep 0.05; done; echo whole"
    run = stack.client.run(stack.client.add("@yearly", command=command, workdir=stack.folder).id)
    until(lambda: lines(stack.folder / "started"))
    down = stack.spawn(stack.program, "down", "--wait")
    until(lambda: "waiting for runs past the grace period" in up.log.read_text(), 60)
    return run, down


def test_down_with_wait_lets_a_run_outlast_the_grace_period(stack):
    run, down = begin_long_run(stack)
    (stack.folder / "go").touch()
    assert down.wait(60) == 0
    [ended] = stack.json("runs", run.job_id)
    assert (ended["state"], ended["attempt"]) == ("ok", 1)
    assert not (stack.home / "up.wait").exists()


def test_a_plain_down_ends_the_waiting(stack):
    run, down = begin_long_run(stack)
    stack.cli("down")
    assert down.wait(60) == 0
    assert [each["state"] for each in stack.json("runs", run.job_id)] == ["queued"]


def test_logs_are_structured_and_carry_ids(stack, receiver):
    roles = stack.start("worker", "deliver")
    target = receiver.target.replace("//", "//me:swordfish@")
    run = stack.client.run(stack.client.add("@yearly", command="echo hi", deliver=target).id)
    for role, event in zip(roles, ("run finished", "entry delivered"), strict=True):
        until(lambda: event in role.log.read_text())  # noqa: B023
        [line] = [line for line in map(json.loads, lines(role.log)) if line["event"] == event]
        assert (line["job_id"], line["run_id"]) == (run.job_id, run.id)
        assert "swordfish" not in role.log.read_text()


def test_roles_wait_for_a_store_that_is_not_up_yet(stack, tmp_path):
    server = RedisServer(tmp_path / "redis", "--requirepass", "p@ss/word")
    server.kill()
    stack.configure(redis_url=server.url.replace("//", "//:p%40ss%2Fword@").replace("/0", "/3"))
    roles = [stack.spawn(stack.program, role) for role in ("beat", "worker")]
    until(lambda: all("waiting for the store" in role.log.read_text() for role in roles))
    server.start()
    try:
        assert stack.finished(stack.client.add("in 100ms", command="true"))[0].state == "ok"
    finally:
        server.kill()


def test_celerys_own_command_runs_our_app(stack, receiver):
    worker = stack.spawn(
        BIN / "celery", "-A", "matins", "worker", "-Q", "runs,deliveries", "--without-mingle"
    )
    until(lambda: set(stack.roles()) == {"worker", "deliver"}, 60)
    stack.client.run(stack.client.add("@yearly", command="echo hi", deliver=receiver.target).id)
    until(lambda: receiver.requests)
    worker.terminate()
    assert worker.wait(30) == 0


def test_flower_shows_the_workers_and_each_run_under_its_id(stack):
    stack.env["FLOWER_UNAUTHENTICATED_API"] = "true"
    port = free_port()
    worker, deliver = stack.start("worker", "deliver")
    stack.spawn(stack.program, "flower", "--port", port)

    def api(path):
        try:
            return httpx2.get(f"http://127.0.0.1:{port}/api/{path}", timeout=20).json()
        except (httpx2.TransportError, ValueError):
            return {}

    names = {f"worker-{worker.pid}", f"deliver-{deliver.pid}"}
    until(lambda: {name.partition("@")[0] for name in api("workers?refresh=1")} == names, 60)
    warm_up = stack.client.add("@yearly", command="true")
    until(lambda: stack.client.run(warm_up.id, wait=True).id in api("tasks"), 60)  # Flower turns events on

    for name, command, state in (("good", "true", "SUCCESS"), ("bad", "exit 3", "FAILURE")):
        run = stack.client.run(stack.client.add("@yearly", command=command, name=name).id, wait=True)
        until(lambda: api("tasks").get(run.id, {}).get("state") == state)  # noqa: B023
        assert api("tasks")[run.id]["name"] == name
