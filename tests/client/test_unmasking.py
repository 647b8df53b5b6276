"""Handing back what was shown masked."""

import pytest

from matins import InputError

HOOK = "https://h.example/in?token={}&chan={}"


def stored(world, job):
    return world.store.jobs.get(job.id).definition


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("deliver", lambda url: [f"webhook:{url}", "local"]),
        ("deliver", lambda url: f"local,webhook:{url}"),
        ("failure_target", lambda url: f"webhook:{url}"),
        ("origin", lambda url: f"webhook:{url}"),
        ("origin", lambda url: {"platform": "webhook", "chat_id": url}),
        ("monitor_url", str),
        ("base_url", str),
        ("env", lambda url: {"HOOK": url}),
    ],
)
def test_an_edit_of_another_part_of_a_url_keeps_its_secret(world, name, shape):
    job, wanted = (
        world.add(prompt="Hi", **{name: shape(HOOK.format("swordfish", chan))}) for chan in ("ops", "dev")
    )
    world.client.edit(job, **{name: shape(HOOK.format("***", "dev"))})
    assert stored(world, job) == stored(world, wanted)


@pytest.mark.parametrize(
    "changes",
    [
        {"deliver": "webhook:https://other.example/in?token=***&chan=ops"},
        {"deliver": "webhook:https://h.example/in?shown=***"},
        {"deliver": "webhook:https://h.example/in?token=***x&chan=ops"},
        {"deliver": [f"webhook:{HOOK.format('***', chan)}" for chan in ("a", "b")]},
        {"failure_target": f"webhook:{HOOK.format('***', 'ops')}"},
        {"env": {"API_KEY": "***2"}},
        {"env": {"RENAMED": "***"}},
        {"env": {"API_KEY": "***", "OTHER_KEY": "***"}},
        {"command": "dump --password=*** --all"},
        {"command": "curl -u bob:*** https://h"},
    ],
)
def test_a_mask_that_has_lost_its_place_is_refused(world, changes):
    job = world.add(
        command="dump --password=swordfish",
        env={"API_KEY": "swordfish"},
        deliver=f"webhook:{HOOK.format('swordfish', 'ops')}",
    )
    with pytest.raises(InputError, match="Type the secret again") as refusal:
        world.client.edit(job, **changes)
    assert (refusal.value.field, world.client.job(job).revision) == (*changes, job.revision)


def test_a_copy_of_a_masked_job_is_refused(world):
    job = world.add(env={"API_KEY": "swordfish"})
    with pytest.raises(InputError, match="Type the secret again"):
        world.add(env=job.env)


def test_stars_that_hide_nothing_are_text(world):
    job = world.add(prompt="Say ***hello***", env={"RULE": "***", "PASSWORD": "a***b"})
    assert (stored(world, job).prompt, stored(world, job).env["RULE"]) == ("Say ***hello***", "***")


def test_of_two_targets_that_look_alike_neither_is_guessed(world):
    first, second = (f"webhook:{HOOK.format(token, 'ops')}" for token in ("swordfish", "hunter22"))
    job = world.add(deliver=[first, second])
    with pytest.raises(InputError, match="look alike"):
        world.client.edit(job, deliver=job.deliver[1:])
    world.client.edit(job, deliver=[job.deliver[0], second, "local"])
    assert stored(world, job).deliver == [first, second, "local"]


def test_numbers_and_nested_secrets_come_back_and_stay_out_of_an_export(world, tmp_path, monkeypatch):
    args = {"password": 12345678, "auth": {"value": "swordfish"}, "n": 1}
    job = world.add(name="dump", call="m:f", args=args)
    world.client.edit(job, args=job.args | {"n": 2})
    export = world.client.export()
    (tmp_path / "jobs.toml").write_text(text := export.toml())
    assert ("12345678" in text, "swordfish" in text) == (False, False)
    for name, value in export.variables.items():
        monkeypatch.setenv(name, value)
    world.client.apply(tmp_path / "jobs.toml")
    assert stored(world, job).args == args | {"n": 2}


def test_what_a_command_hides_when_shown_is_hidden_in_its_run(world):
    link = "https://h.example/d/a1B2c3D4e5F6g7H8i9J0k1L2"
    command = f"PGPASSWORD=hunter2abc sh -xc 'echo $PGPASSWORD {link}; exit 3'"
    run, said = world.run(command=command, deliver="origin")
    assert (said.output, said.stderr.splitlines()[0]) == (
        f"*** {link}\n",
        "+ echo *** https://h.example/d/***",
    )
    told = [run.error, world.client.job(run.job_id).last_error, world.client.inbox()[0].content]
    assert [("***" in each, "hunter2abc" in each) for each in told] == [(True, False)] * 3
