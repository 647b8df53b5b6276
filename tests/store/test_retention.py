import re

from matins.beat.pruning import Pruning

HOOK = "webhook:http://127.0.0.1:9/hook"
PERMANENT_KEYS = {"format", "oldest-reader", "sequence", "consumed", "totals", "stats:"}


def leaked(world):
    """The keys that are left, but for those that are meant to outlast every job."""
    bounded = r"rules|starts:|tenant:[^:]+:(totals|stats:)"
    return {key for key in world.dump() if key not in PERMANENT_KEYS and not re.match(bounded, key)}


def prune(world):
    pruning = Pruning(world.store)
    while pruning.run_once() == 0:
        pass


def test_a_job_keeps_its_latest_runs(world):
    world.configure(store={"keep_runs": 3})
    job = world.add()
    runs = [world.result(job).id for _ in range(5)]
    assert [run.id for run in world.client.runs(job.id)] == runs[:1:-1]
    assert len([key for key in world.dump() if key.startswith("output:")]) == 3


def test_skipped_occurrences_do_not_push_out_the_run_that_they_waited_on(world):
    world.configure(store={"keep_runs": 3})
    world.add()
    world.tick("1m")
    slow = world.claim()
    for _ in range(5):
        world.tick("1m")
    world.finish(slow)
    assert world.client.get_run(slow.run.id).state == "ok"


def test_nothing_undelivered_is_pruned(world):
    world.configure(store={"keep_runs": 1})
    job = world.add(deliver=HOOK)
    dead = world.result(job, "precious")
    world.attempts("permanent")
    for _ in range(3):
        world.result(job)
        world.attempts("sent")
    world.advance("31d")
    prune(world)
    assert [run.id for run in world.client.runs()] == [dead.id]
    world.client.redeliver_dead()
    assert world.attempts("sent") == ["precious"]


def test_runs_are_pruned_only_once_they_are_old(world):
    job = world.add()
    world.result(job)
    world.advance("29d")
    recent = world.result(job)
    world.advance("2d")
    prune(world)
    assert [run.id for run in world.client.runs()] == [recent.id]


def test_a_removed_job_still_delivers_and_then_leaves_no_key(world):
    job = world.add(deliver=HOOK, name="gone")
    world.result(job, "waiting")
    world.attempts("transient")
    world.client.run(job.id)
    running = world.claim()
    for _ in range(250):
        world.client.run(job.id)
    world.client.remove(job.id)
    assert world.states(job) == ["ok", "running"]

    world.finish(running, output="late")
    assert world.attempts("sent") == ["waiting", "late"]
    assert world.claim() is None
    world.advance("31d")
    prune(world)
    assert not leaked(world)


def test_a_row_of_skips_spares_the_last_real_run(world):
    world.configure(store={"keep_runs": 3})
    real = world.result(world.add())
    for _ in range(10):
        world.tick("1m")
    assert world.states() == ["ok", "queued", "skipped", "skipped"]
    assert world.client.output(real.id).output == "done"


def test_successes_push_out_no_failure(world):
    world.configure(store={"keep_runs": 2, "keep_failures": 3})
    job = world.add(failure_target="local")
    for state in ["error"] * 4 + ["ok"] * 5:
        world.result(job, state=state, error="Boom" if state == "error" else None)
    assert world.states(job) == ["error"] * 3 + ["ok"] * 2


def test_a_closed_incident_keeps_its_last_run_until_both_are_old(world):
    world.configure(store={"keep_runs": 1, "keep_failures": 1})
    job = world.add("manual", failure_target="local")
    first = world.result(job, state="error", error="Boom")
    world.result(job)
    for _ in range(3):
        world.result(job, state="error", error="Bang")
    opened, closed = world.client.incidents(all=True)
    assert (opened.closed_at, closed.run_id) == (None, first.id)
    assert world.client.get_run(first.id).error == "Boom"
    world.beat("31d")
    assert (world.client.incidents(all=True), world.states(job)) == ([opened], [])
