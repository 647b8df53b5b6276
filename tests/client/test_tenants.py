import pytest

from matins import InputError, NotFoundError
from matins.client.restricted import for_agent, for_mcp
from matins.core.model.target import Target
from tests.store.test_retention import leaked, prune

HOOK = "webhook:http://127.0.0.1:9/hook"


def test_a_job_that_names_no_tenant_is_in_the_default_one(world):
    jobs = [world.add(), world.add(tenant="default"), world.add(tenant="acme")]
    assert world.client.jobs(tenant="default") == [world.client.job(job) for job in jobs[:2]]
    assert [(each.name, each.jobs) for each in world.client.tenants()] == [("default", 2), ("acme", 1)]


@pytest.mark.parametrize("tenant", ["acme", "default"])
def test_a_tenant_has_no_more_jobs_than_it_may(world, tenant):
    world.client.set_tenant(tenant, max_jobs=2)
    first, outsider = world.add(tenant=tenant), world.add(tenant="zeta")
    options = {"schedule": "@daily", "command": "true", "tenant": tenant}
    with pytest.raises(InputError, match="may have 2 jobs"):
        world.client.add_many([options, options])
    world.client.clone(first, "copy")
    for way in (lambda: world.add(tenant=tenant), lambda: world.client.edit(outsider, tenant=tenant)):
        with pytest.raises(InputError, match="may have 2 jobs"):
            way()
    assert len(world.client.jobs(tenant=tenant)) == 2


def test_a_batch_that_would_pass_the_limit_stores_none_of_its_jobs(world):
    world.client.set_tenant("acme", max_jobs=250)
    with pytest.raises(InputError, match="may have 250 jobs"):
        world.client.add_many([{"schedule": "@daily", "command": "true", "tenant": "acme"}] * 251)
    assert world.client.jobs() == []


def test_a_tenants_shortest_interval_holds_for_new_schedules(world):
    old = world.add("every 1m", tenant="acme")
    world.client.set_tenant("acme", min_interval="5m")
    for schedule in ("every 1m", "0,1 9 * * *", "every 10m; every 11m"):
        with pytest.raises(InputError, match="may fire every 5m at most"):
            world.add(schedule, tenant="acme")
    with pytest.raises(InputError, match="every 5m at most"):
        world.client.edit(world.add("every 1m"), tenant="acme")
    assert world.client.edit(old, name="still").name == "still"
    assert world.client.set_tenant("acme", min_interval=None).min_interval is None
    world.add("every 1m", tenant="acme")


def test_a_name_is_looked_for_in_the_jobs_own_tenant(world):
    leaders = {tenant: world.add(name="fetch", tenant=tenant) for tenant in (None, "acme", "zeta")}
    for tenant, leader in leaders.items():
        assert world.add("manual", after="fetch", tenant=tenant).after == leader.id
    with pytest.raises(InputError, match="only follow or read its own tenant's"):
        world.add(prompt="Hi", context_from=leaders["zeta"].id, tenant="acme")


def test_a_job_moves_with_its_history_and_its_waiting_runs(world):
    job = world.add("@yearly", tenant="acme", deliver=[HOOK], overlap="allow", name="report")
    for _ in range(60):
        world.result(job)
    world.attempts("permanent")
    world.result(job, state="error", error="x")
    question = world.ask(job)
    queued = [world.client.run(job).id for _ in range(2)]
    old, new = world.client.within("acme"), world.client.within("zeta")
    before = old.runs(), old.deliveries(), old.monitor.counts()
    world.client.edit(job, tenant="zeta")
    assert ([each.id for each in new.runs()], new.deliveries(), new.monitor.counts()) == (
        [each.id for each in before[0]],
        *before[1:],
    )
    assert (new.job("report").id, new.questions(), len(new.incidents())) == (job.id, [question], 1)
    assert not any(dict(old.monitor.counts()).values())
    with pytest.raises(NotFoundError):
        old.output(queued[0])
    claimed = [world.claim() for _ in queued]
    assert [(each.run.id, each.run.tenant) for each in claimed] == [(id, "zeta") for id in queued]
    assert not [key for key in leaked(world) if "acme" in key and "turns" not in key]


def test_a_job_does_not_move_away_from_its_chain(world):
    leader = world.add()
    follower = world.add("manual", after=leader.id)
    for job in (leader, follower):
        with pytest.raises(InputError, match="tenant"):
            world.client.edit(job, tenant="acme")


def test_an_agent_is_not_shown_the_answer_of_a_job_that_has_moved(world):
    source = world.add()
    world.result(source, "private")
    assert world.store.memory.answer(source.id, None).text == "private"
    world.client.edit(source, tenant="acme")
    assert world.store.memory.answer(source.id, None) is None


def test_a_removed_jobs_run_stays_its_tenants_and_leaves_nothing(world):
    job = world.add(tenant="acme", tags=["x"], deliver=[HOOK])
    run = world.result(job)
    world.client.remove(job)
    assert world.client.runs(tenant="acme")[0].id == run.id
    assert world.client.runs(tenant="default") == []
    world.attempts("sent")
    world.tick("31d")
    prune(world)
    assert not leaked(world)


def test_mcp_callers_of_two_tenants_share_nothing_even_from_one_chat(world):
    chat = Target(platform="mcp", chat_id="same")
    acme, zeta = (
        for_mcp(world.client, chat, world.client.access.create(each, "schedule", each)[0])
        for each in ("acme", "zeta")
    )
    job = acme.add({"schedule": "@daily", "prompt": "Hi", "name": "brief", "deliver": "origin"})
    run = world.result(job, "private")
    [letter] = acme.inbox(10)
    assert (job.tenant, zeta.jobs(), zeta.inbox(10)) == ("acme", [], [])
    for way in (
        lambda: zeta.result(run.id, 0),
        lambda: zeta.remove(job.id),
        lambda: zeta.acknowledge(letter.id),
    ):
        with pytest.raises(NotFoundError):
            way()


def test_an_agents_jobs_are_its_tenants(world):
    parent = world.add(prompt="Plan", tenant="acme", priority="low", toolsets=["schedule"])
    own = for_agent(world.client, parent.id, world.store.jobs.get(parent.id).definition, None)
    made = own.add({"schedule": "@daily", "prompt": "Later"})
    assert (made.tenant, made.priority) == ("acme", "low")


def test_word_about_the_store_never_goes_to_a_tenants_chat(world):
    job = world.store.jobs.get(world.add(tenant="acme", deliver=[HOOK]).id).definition
    assert [each.platform for each in world.services.composer.own_targets([job])] == ["inbox"]


def test_a_file_matches_jobs_by_tenant_and_name_and_an_export_applies_unchanged(world, tmp_path):
    text = "".join(
        f'[[jobs]]\nname = "{name}"\ntenant = "{tenant}"\ncommand = "true"\ntags = ["{name}"]\n{when}\n'
        for tenant in ("acme", "zeta")
        for name, when in (("fetch", 'schedule = "@daily"'), ("sum", 'after = "fetch"'))
    )
    (path := tmp_path / "jobs.toml").write_text(text)
    world.client.apply(path)
    assert world.client.job("zeta/sum").after == world.client.job("zeta/fetch").id
    path.write_text(world.client.export().toml())
    assert {each.action for each in world.client.apply(path, prune=True).changes} == {"keep"}
    assert world.client.export(tag="fetch", tenant="acme").toml().count("[[jobs]]") == 1
    assert world.client.export(tag="none").toml() == "jobs = []\n"


def test_removing_a_tenants_jobs_takes_its_calls_too(world):
    own, other = (world.client.enqueue("json:dumps", delay="1h", tenant=tenant) for tenant in ("acme", None))
    assert [each.id for each in world.client.remove_many(tenant="acme")] == [own.job_id]
    assert [each.id for each in world.client.runs()] == [other.id]


def test_a_dry_run_knows_the_limit_on_jobs(world, tmp_path):
    world.client.set_tenant("acme", max_jobs=1)
    (path := tmp_path / "jobs.yaml").write_text(
        "defaults: {tenant: acme, schedule: daily}\njobs: {a: {command: x}, b: {command: x}}"
    )
    with pytest.raises(InputError, match="may have 1 job"):
        world.client.apply(path, dry_run=True)


def test_a_clone_goes_to_the_tenant_that_is_asked_for(world):
    world.add(name="other", tenant="zeta")
    job = world.add(name="report", tenant="acme")
    with pytest.raises(InputError, match="reads as TENANT/NAME"):
        world.client.clone(job, "zeta/report")
    assert world.client.clone(job, "report", tenant="zeta").id == world.client.job("zeta/report").id
    world.client.remove("acme/report")
    assert [each.job_id for each in world.client.audit("acme/report", action="remove")] == [job.id]


def test_calls_are_in_their_tenants_figures(world):
    assert world.client.enqueue("json:dumps", tenant="acme").tenant == "acme"
    world.finish(world.claim())
    assert [(each.tenant, each.job_name, each.ok) for each in world.client.stats(tenant="acme")] == [
        ("acme", "json:dumps", 1)
    ]
