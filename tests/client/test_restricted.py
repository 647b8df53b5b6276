"""The limits under [callers]."""

import pytest

from matins import InputError
from matins.client.restricted import for_mcp
from matins.core.model.target import Target

JOB = {"schedule": "@daily", "prompt": "Any news?"}


def caller(world, chat="1", token=None):
    return for_mcp(world.client, Target(platform="telegram", chat_id=chat), token)


@pytest.mark.parametrize(
    "schedule",
    ["every 1s", "0,1 9 * * *", "@daily; every 1s starting 2027-12-01", "@daily; 7 9 1 12 *; 8 9 1 12 *"],
)
def test_a_caller_cannot_fire_more_often_than_the_settings_allow(world, schedule):
    job = caller(world).add(JOB)
    for options in ({"schedule": schedule}, {"schedule": schedule, "end": "2030-01-01"}):
        with pytest.raises(InputError, match="more often than every 5m"):
            caller(world).add(JOB | options)
        with pytest.raises(InputError, match="more often than every 5m"):
            caller(world).change(job.id, options)
    world.configure(callers={"min_interval": "1s"})
    assert caller(world).change(job.id, {"schedule": schedule}).schedule == schedule


def test_each_chat_has_so_many_jobs(world):
    world.configure(callers={"max_jobs": 1})
    job = caller(world).add(JOB)
    with pytest.raises(InputError, match="You already have 1"):
        caller(world).add(JOB)
    caller(world, "2").add(JOB)
    caller(world).remove(job.id)
    caller(world).add(JOB)


def test_so_has_each_token_whatever_chats_it_names(world, tmp_path):
    world.configure(callers={"max_jobs": 2})
    token, other = (world.client.access.create(name, "schedule")[0] for name in ("bridge", "other"))
    first, second = (caller(world, chat, token).add(JOB) for chat in "12")
    caller(world, "2", token).change(second.id, {"paused": True})
    world.client.backup(tmp_path / "b")
    world.client.restore(tmp_path / "b", replace=True)
    with pytest.raises(InputError, match="Your token already has 2 jobs"):
        caller(world, "3", token).add(JOB)
    caller(world, "3", other).add(JOB)
    world.client.remove(first)
    caller(world, "4", token).add(JOB)
    for job in world.client.jobs():
        world.client.remove(job)
    assert [key for key in world.dump() if key.startswith(("owned", "token-jobs"))] == []
