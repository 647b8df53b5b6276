"""Steps and sleeps in Python: in a child process, and inline."""

import time
from datetime import UTC, datetime, timedelta

import pytest

import matins
from matins.core.model.time import HOUR, instant
from matins.runs import journal, step_matching


@pytest.fixture(params=["child", "inline"])
def start(request, world, code):
    def start(source, **options):
        options |= code.function(source) | {"inline": request.param == "inline"}
        return world.run(schedule="manual", failure_target="local", **options)

    return start


def test_a_finished_step_is_not_run_by_a_later_attempt(world, code, start):
    run, _ = start(
        """
        def main():
            first = matins.step("a", did, "a")
            matins.step("b", lambda: (did("b"), fail_once()))
            return first
        """
    )
    assert world.steps(run) == [("a", "ok", 1), ("b", "error", 1)]
    assert world.client.steps(run.id)[1].error == "RuntimeError: Not once"
    again = world.client.retry(run.id)
    again, said = world.go_on(again, "0s")
    assert (again.state, again.retry_of, said.output, code.done) == ("ok", run.id, "a", ["a", "b", "b"])


def test_a_sleep_holds_nothing_and_spends_no_attempt(world, code, start):
    run, _ = start(
        """
        def main():
            for day in range(2):
                matins.step("work", did, day)
                try:
                    matins.sleep("2h")
                except Exception:
                    did("ran on")
            return matins.context.get("MATINS_ATTEMPT")
        """,
        timeout="1m",
    )
    assert (run.state, run.waiting_for, instant(run.wake_at)) == ("waiting", "time", world.now + 2 * HOUR)
    assert (world.client.status().counts.running, world.client.status().counts.waiting) == (0, 1)
    assert (world.go_on(run, "119m")[0].wakes, code.done) == (0, ["0"])
    assert (world.go_on(run, "1m")[0].state, code.done) == ("waiting", ["0", "1"])
    run, said = world.go_on(run, "2h")
    assert (run.state, run.attempt, run.wakes, run.wake_at, said.output) == ("ok", 1, 2, None, "1")
    assert [step[0] for step in world.steps(run)] == ["work", "sleep", "work#2", "sleep#2"]
    assert [step.finished_at - step.started_at for step in world.client.steps(run.id)[1::2]] == [
        timedelta(hours=2)
    ] * 2


def test_a_short_sleep_stays_in_its_process_and_spends_no_timeout(world, start):
    run, _ = start("def main():\n    for _ in range(4): matins.sleep(0.9)", timeout="3.5s")
    assert (run.state, run.wakes) == ("ok", 0)


@pytest.mark.parametrize(
    "span", ["'2 fortnights'", "None", "float('nan')", "__import__('datetime').datetime(2030, 1, 1)"]
)
def test_a_sleep_that_cannot_be_read_ends_the_run(code, start, span):
    run, _ = start(f"def main():\n    try: matins.sleep({span})\n    except Exception: did('ran on')")
    assert (run.state, run.error.startswith("Cannot sleep"), code.done) == ("error", True, [])


def test_a_value_is_the_same_at_first_as_on_a_replay(world, code, start):
    run, _ = start(
        """
        def main():
            did(ascii(matins.step("a", lambda: ((1, 2.0), {3: "é\\udc80"}, 10**30, None))))
            matins.sleep("1h")
        """
    )
    world.go_on(run, "1h")
    assert code.done == [f"[[1, 2.0], {{'3': '\\xe9\\udc80'}}, {10**30}, None]"] * 2


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("{1}", "is not JSON"),
        ("float('inf')", "is not JSON"),
        ("'x' * (17 << 20)", "to a file"),
        ("asyncio.sleep(0)", "awaited"),
    ],
)
def test_a_value_that_cannot_be_kept_fails_at_once(world, start, value, cause):
    run, _ = start(f"def main(): matins.step('fetch', lambda: {value}, retries=3)")
    assert cause in run.error
    assert "step 'fetch'" in run.error
    assert world.steps(run) == [("fetch", "error", 1)]


@pytest.mark.parametrize(
    ("limit", "size", "cause"), [("MAX_STEPS", 3, "over 3 steps"), ("MAX_JOURNAL", 10, "to files")]
)
def test_a_journal_is_bounded(world, code, monkeypatch, limit, size, cause):
    monkeypatch.setattr(step_matching if limit == "MAX_STEPS" else journal, limit, size)
    run, _ = world.run(**code.function("def main():\n    while True: matins.step('a', str, 'abc')"))
    assert cause in run.error


def test_a_step_has_retries_and_a_key_of_its_own(world, code, start):
    run, _ = start(
        """
        @matins.step("send", retries=1, retry_wait=0)
        def send(retries):
            did(matins.context.get("MATINS_STEP_KEY"))
            fail_once(retries)

        def main():
            send("a")
            send(retries="b")
        """
    )
    assert (run.state, world.steps(run)) == ("ok", [("send", "ok", 2), ("send#2", "ok", 2)])
    assert code.done == [step.key for step in world.client.steps(run.id) for _ in range(2)]
    assert len(set(code.done)) == 2


def test_async_steps_run_side_by_side(world, code, start):
    run, _ = start(
        """
        @matins.step
        async def meet(barrier, number):
            await barrier.wait()
            return did(number)

        async def main():
            barrier = asyncio.Barrier(3)
            found = await asyncio.gather(*(meet(barrier, n) for n in range(3)))
            await matins.sleep("1h")
            return [*found, await matins.step("last", asyncio.sleep, 0, 3)]
        """
    )
    assert (world.go_on(run, "1h")[1].output, len(code.done)) == ("[0, 1, 2, 3]", 3)


def test_threads_that_come_in_another_order_get_their_own_values(world, code, start):
    run, _ = start(
        """
        def main():
            order = "cba" if (HERE / "done").exists() else "ab"
            with ThreadPoolExecutor(1) as pool:
                found = list(pool.map(lambda each: matins.step("fetch", did, each), order))
            matins.sleep("1h")
            return found
        """
    )
    assert (world.go_on(run, "1h")[1].output, code.done) == ('["c", "b", "a"]', ["a", "b", "c"])


def test_a_step_whose_arguments_change_is_still_not_run_again(world, code, start):
    run, _ = start("def main():\n    matins.step('a', did, time.time_ns())\n    matins.sleep('1h')")
    assert (world.go_on(run, "1h")[0].state, len(code.done)) == ("ok", 1)


def test_a_sleep_lets_another_threads_step_end_first(world, start):
    run, _ = start(
        """
        def main():
            begun = threading.Event()
            with ThreadPoolExecutor() as pool:
                pool.submit(matins.step, "slow", lambda: (begun.set(), time.sleep(0.3)))
                begun.wait()
                matins.sleep("1h")
        """
    )
    assert (run.state, world.steps(run)[0]) == ("waiting", ("slow", "ok", 1))


def test_steps_inside_a_step_are_counted_apart(world, code, start):
    run, _ = start(
        """
        def outer():
            inner = matins.step("x", did, "inner")
            fail_once()
            matins.sleep("1h")
            return inner

        def main():
            found = [matins.step("outer", outer, retries=1, retry_wait=0), matins.step("x", did, "own")]
            matins.sleep("1h")
            return found
        """
    )
    world.go_on(run, "1h")
    assert (world.go_on(run, "1h")[1].output, code.done) == ('["inner", "own"]', ["inner", "own"])
    assert [step[0] for step in world.steps(run)] == ["outer", "outer/x", "outer/sleep", "x", "sleep"]


def test_a_failure_that_the_run_went_on_past_is_replayed(world, code, start):
    run, _ = start(
        """
        def poll():
            did("poll")
            return (HERE / "ready").read_text()

        def main():
            while True:
                try:
                    return matins.step("poll", poll)
                except FileNotFoundError as error:
                    assert error.errno == 2
                    matins.sleep("1m")
        """
    )
    world.go_on(run, "1m")
    (code.folder / "ready").write_text("Ready")
    assert (world.go_on(run, "1m")[1].output, len(code.done)) == ("Ready", 3)


def test_a_step_that_fails_after_its_sleep_is_run_by_the_next_attempt(world, start):
    run, _ = start("def main(): matins.step('a', lambda: (matins.sleep('1h'), fail_once())[1])", retries=1)
    assert world.go_on(run, "1h")[0].retry_at
    assert world.go_on(run, "5s")[0].state == "ok"


def test_a_step_that_is_added_during_a_sleep_moves_no_other(world, code):
    options = code.function("def main():\n    matins.step('a', did, 'a')\n    matins.sleep('1h')")
    run, _ = world.run(schedule="manual", **options)
    new = "def main():\n    matins.step('new', did, 'new')\n    matins.step('a', did, 'a')\n    matins.sleep('1h')"
    world.client.edit(run.job_id, **code.function(new))
    assert (world.go_on(run, "1h")[0].state, code.done) == ("ok", ["a", "new"])


def test_a_run_keeps_its_arguments_but_not_its_secrets_and_a_retry_neither(world, code, start):
    run, _ = start(
        """
        def main(month):
            matins.sleep("1h")
            did(month + matins.context.get("PLACE"))
            fail_once()
        """,
        args={"month": "May"},
        env={"PLACE": "1"},
    )
    world.client.edit(run.job_id, args={"month": "June"}, env={"PLACE": "2"})
    world.go_on(run, "1h")
    world.go_on(world.client.retry(run.id), "0s")
    assert code.done == ["May2", "June2"]


def test_secrets_are_masked_where_steps_are_shown_and_not_in_the_code(world, code, start):
    run, _ = start(
        """
        def main():
            secret = matins.context.get("API_TOKEN")
            did(matins.step(f"get {secret}", str, secret))
            matins.sleep("1h")
            matins.step("use", int, secret)
        """,
        env={"API_TOKEN": "swordfish-1234"},
    )
    world.go_on(run, "1h")
    assert code.done == ["swordfish-1234"] * 2
    assert "swordfish" not in repr(world.client.steps(run.id))


def test_a_burst_of_steps_is_all_recorded(world, start):
    run, _ = start(
        """
        def main():
            total = sum(matins.step("n", int, n) for n in range(700))
            matins.sleep(60)
            return total
        """
    )
    assert world.go_on(run, "1m")[1].output == str(sum(range(700)))
    assert {step[1:] for step in world.steps(run)} == {("ok", 1)}


def test_outside_a_run_a_step_just_runs():
    keys = []
    assert matins.step("a", lambda: keys.append(matins.context.get("MATINS_STEP_KEY")) or (1,)) == [1]
    assert keys[0]
    until = time.time() + 0.05
    matins.sleep(datetime.fromtimestamp(until + 0.002, UTC))
    assert time.time() >= until
    with pytest.warns(UserWarning, match="In a run, this would fail"):
        assert matins.step("a", set) == set()


@pytest.mark.parametrize(
    ("arguments", "options"), [(("a", 3), {}), (("a", str), {"retries": -1}), ((3, str), {})]
)
def test_a_step_that_is_written_wrongly_says_how(arguments, options):
    with pytest.raises(matins.InputError):
        matins.step(*arguments, **options)


def test_a_replay_that_takes_another_way_loses_no_step(world, code, start):
    run, _ = start(
        """
        def main():
            order = "abdxc" if (HERE / "done").exists() else "abcd"
            found = [matins.step(name, did, name) for name in order]
            matins.sleep("1h")
            return "".join(found)
        """
    )
    assert (world.go_on(run, "1h")[1].output, code.done) == ("abdxc", list("abcdx"))


def test_a_process_that_the_code_starts_counts_on_from_it(world, code):
    source = """
        import subprocess, sys
        def main():
            mine = lambda: matins.step("n", time.time_ns)
            theirs = [sys.executable, "-c", "import matins, time; print(matins.step('n', time.time_ns))"]
            did([mine(), mine(), mine(), int(subprocess.check_output(theirs)), mine(), mine()])
            matins.sleep("1h")
        """
    run, _ = world.run(schedule="manual", **code.function(source))
    world.go_on(run, "1h")
    first, replayed = code.done
    assert first == replayed


def test_a_burst_of_async_steps_keeps_each_value_and_key(world, code, start):
    run, _ = start(
        """
        @matins.step
        async def fetch(number):
            if number in (100, 101):
                did(f"{number} {matins.context.get('MATINS_STEP_KEY')}")
                await asyncio.sleep(60 if not (HERE / "failed once").exists() else 0)
            if number == 119:
                fail_once()
            return number

        async def main():
            order = range(120) if not (HERE / "failed once").exists() else reversed(range(120))
            return await asyncio.gather(*(fetch(n) for n in order)) == list(reversed(range(120)))
        """
    )
    assert world.go_on(world.client.retry(run.id), "0s")[1].output == "True"
    assert (len(code.done), len(set(code.done))) == (4, 2)


def test_tasks_that_come_in_another_order_get_their_own_values(world, code, start):
    run, _ = start(
        """
        async def one(name, late):
            await asyncio.sleep(0.2 * late)
            value = matins.step("store", did, name)
            if name == "b":
                matins.sleep("1h")
            return value

        async def main():
            woken = (HERE / "done").exists()
            return await asyncio.gather(one("a", not woken), one("b", woken), return_exceptions=True)
        """
    )
    assert code.done == ["b"]
    assert (world.go_on(run, "1h")[1].output, code.done) == ('["a", "b"]', ["b", "a"])


def test_a_steps_threads_get_no_value_of_an_earlier_steps(world, start):
    run, _ = start(
        """
        def load(day):
            with ThreadPoolExecutor() as pool:
                return list(pool.map(lambda page: matins.step("page", lambda page: f"{day}{page}", page), [1, 2]))

        def main():
            monday = matins.step("load", load, "mon")
            matins.sleep("1h")
            return monday + matins.step("load", load, "tue")
        """
    )
    assert world.go_on(run, "1h")[1].output == '["mon1", "mon2", "tue1", "tue2"]'


def test_a_threads_sleep_ends_though_its_span_is_computed(world, start):
    run, _ = start(
        """
        def main():
            with ThreadPoolExecutor() as pool:
                pool.submit(matins.sleep, 3000 + time.time() % 100).result()
        """
    )
    assert world.go_on(run, "1h")[0].state == "ok"


def test_another_threads_step_does_not_use_up_what_was_read_ahead(world, code, start):
    run, _ = start(
        """
        def main():
            matins.step("a", did, "a")
            if len((HERE / "done").read_text()) > 2:
                ThreadPoolExecutor().submit(matins.step, "new", did, "new").result()
            matins.step("b", lambda _: did("b"), time.time())
            matins.step("c", did, "c")
            matins.sleep("1h")
        """
    )
    assert (world.go_on(run, "1h")[0].state, code.done) == ("ok", ["a", "b", "c", "new"])


def test_a_sleep_waits_for_another_threads_retries(world, start):
    run, _ = start(
        """
        def main():
            with ThreadPoolExecutor() as pool:
                flaky = pool.submit(matins.step, "flaky", fail_once, retries=1, retry_wait=0.5)
                while not (HERE / "failed once").exists():
                    time.sleep(0.01)
                matins.sleep("1h")
                flaky.result()
        """
    )
    assert world.go_on(run, "1h")[0].state == "ok"


def test_a_failure_that_cannot_be_made_again_is_had_again(world, start):
    run, _ = start(
        """
        def both():
            raise ExceptionGroup("Both", [ValueError()])

        def main():
            try:
                matins.step("both", both)
            except ExceptionGroup:
                matins.sleep("1h")
        """
    )
    assert world.go_on(run, "1h")[0].state == "ok"


def test_a_replayed_failure_keeps_its_bytes_and_other_arguments_are_noted(world, code):
    source = """
import subprocess

def main():
    matins.step("now", did, str(time.time()))
    try:
        matins.step("x", subprocess.run, ["sh", "-c", "echo no >&2; exit 3"], check=True, capture_output=True)
    except subprocess.CalledProcessError as error:
        matins.sleep("1h")
        return error.stderr.decode()
"""
    run, _ = world.run(schedule="manual", **code.function(source))
    said = world.go_on(run, "1h")[1]
    assert (said.output.strip(), len(code.done)) == ("no", 1)
    assert "its arguments are not those that it had" in said.stderr
