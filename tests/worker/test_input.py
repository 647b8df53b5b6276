"""A follower gets its whole input, or fails and says why."""

import hashlib

import pytest

from matins.core.model.run import MAX_OUTPUT, MAX_WHOLE


def follow(world, leader, **options):
    follower = world.add(None, after=leader.id, **options)
    world.run(leader)
    [run] = world.client.runs(follower)
    return run, world.client.output(run).output


@pytest.mark.parametrize("leader", [{"command": "seq 1 400000"}, {"call": "counting:lines"}])
def test_an_output_that_is_too_long_to_keep_is_handed_on_whole(world, tmp_path, leader):
    (tmp_path / "counting.py").write_text("def lines(): return ''.join(f'{n}\\n' for n in range(400_000))")
    job = world.add(workdir=tmp_path, **leader)
    _, output = follow(world, job, command='wc -l; wc -l < "$MATINS_INPUT_FILE"')
    assert output.split() == ["400000"] * 2
    assert len(world.client.output(world.client.runs(job)[0]).output.encode()) <= MAX_OUTPUT
    assert not [key for key in world.dump() if key.startswith("shared:")]


def test_bytes_that_are_not_text_are_handed_on_as_they_are(world, tmp_path):
    (tmp_path / "data").write_bytes(data := bytes(range(256)) * 100)
    _, output = follow(world, world.add(command=f"cat {tmp_path}/data"), command="openssl sha256")
    assert hashlib.sha256(data).hexdigest() in output


@pytest.mark.parametrize(("size", "state"), [(MAX_WHOLE, "ok"), (MAX_WHOLE + 1, "error")])
def test_a_follower_does_not_start_on_part_of_its_input(world, tmp_path, size, state):
    world.configure(files={"max_size": 0})
    run, _ = follow(
        world, world.add(command=f"head -c {size} /dev/zero"), command="touch ran", workdir=tmp_path
    )
    assert (run.state, (tmp_path / "ran").exists()) == (state, state == "ok")
    assert state == "ok" or "16,777,217 bytes, which could not be kept" in run.error


def test_nor_does_one_that_was_added_too_late_for_it_to_be_kept(world):
    world.client.run(leader := world.add())
    claimed = world.claim()
    follower = world.add(None, after=leader.id)
    world.finish(claimed, output="x" * (MAX_OUTPUT + 1))
    world.work()
    assert "not kept whole" in world.client.runs(follower)[0].error


def test_an_agent_is_shown_all_of_its_input_or_is_not_asked(world, model_server, tmp_path):
    world.configure(agent=model_server.settings())
    follow(world, world.add(command="seq 1 100000"), prompt="Go")
    assert "\n".join(map(str, range(1, 100_001))) in model_server.told

    run, _ = follow(world, world.add(command="seq 1 400000"), prompt="Go")
    assert ("--script" in run.error, len(model_server.requests)) == (True, 1)

    (tmp_path / "count.sh").write_text("echo $(wc -l) lines")
    follow(world, world.add(command="seq 1 400000"), prompt="Go", script=tmp_path / "count.sh")
    assert "400000 lines" in model_server.told
