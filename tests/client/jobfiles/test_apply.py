import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest

from matins import ConflictError, InputError
from matins.client.jobfiles.apply import apply as carry_out
from matins.client.jobfiles.schema import schema
from matins.core.schedule.timing import preview_of
from tests.support.world import World

DOCS = Path(__file__).parents[3] / "docs"
TOML = """\
timezone = "Asia/Tokyo"

[[jobs]]
name = "disk"
schedule = "every 5m"
command = '''
[[jobs]]
echo ${HOME}'''

[[jobs]]
name = "tidy"
after = "disk"
command = "true"
retries = 2
[jobs.env]
MODE = "no"
AT = "12:30"
N = 7
"""
YAML = """\
timezone: Asia/Tokyo
x-quiet: &quiet {command: true}
jobs:
  - name: disk
    schedule: every 5m
    command: |-
      [[jobs]]
      echo ${HOME}
  - <<: *quiet
    name: tidy
    after: disk
    retries: 2
    env: {MODE: no, AT: 12:30, N: 7}
"""
JSON = json.dumps(tomllib.loads(TOML), indent="\t")


@pytest.fixture
def apply(world, tmp_path):
    def run(text, name="jobs.toml", prune=False, into=world):
        (tmp_path / name).write_text(text)
        application = into.client.apply(tmp_path / name, prune=prune)
        return {change.name: change for change in application.changes if change.action != "keep"}

    return run


def exported(world):
    export = world.client.export()
    return export.toml(), export


def test_the_three_formats_say_the_same_and_applying_again_changes_nothing(apply, world):
    assert list(apply(TOML)) == ["disk", "tidy"]
    disk, tidy = world.client.jobs()
    assert (disk.command, disk.timezone, tidy.after) == ("[[jobs]]\necho ${HOME}", "Asia/Tokyo", disk.id)
    world.tick("7m")
    before = world.dump()
    assert (apply(TOML), world.dump()) == ({}, before)
    assert [
        apply(text, name) for text, name in ((YAML, "a.yml"), (JSON, "a.json"), (YAML, "a"), (TOML, "b"))
    ] == [{}] * 4


def test_a_change_keeps_the_history_the_next_time_and_a_pause(apply, world):
    apply(TOML)
    world.tick("7m")
    due = world.client.job("disk").next_run_at
    world.client.pause("tidy")
    changes = apply(TOML.replace("retries = 2", "").replace('"every 5m"', '"every 5m"\ntimeout = "90s"'))
    assert [change.differences for change in changes.values()] == [
        {"timeout": (None, "1m30s")},
        {"retries": (2, None)},
    ]
    assert (world.client.job("disk").next_run_at, world.states(), world.client.job("tidy").state) == (
        due,
        ["queued"],
        "paused",
    )
    apply(TOML.replace("retries = 2", "paused = false"))
    assert world.client.job("tidy").state == "scheduled"


def test_prune_removes_only_what_the_same_file_made(apply, world):
    world.add(name="disk")
    world.add(name="by hand")
    apply('[jobs.other]\nschedule = "@daily"\ncommand = "true"', "other.toml")
    apply(TOML)
    assert apply("jobs = []") == {}
    with pytest.raises(InputError, match="no list of jobs"):
        apply("", prune=True)
    assert list(apply("jobs = []", prune=True)) == ["tidy"]
    assert [job.name for job in world.client.jobs()] == ["disk", "by hand", "other"]


def test_a_chain_can_be_turned_round_but_not_closed(apply, world):
    def chain(**leaders):
        return json.dumps(
            [
                {"name": name, "schedule": "@daily", "command": "true", "after": after}
                for name, after in leaders.items()
            ]
        )

    apply(chain(a=None, b="a"), "j.json")
    assert len(apply(chain(a="b", b=None), "j.json")) == 2
    with pytest.raises(InputError, match="cycle"):
        apply(chain(b="a"), "j.json")
    with pytest.raises(InputError, match="would be pruned"):
        apply(chain(a="b"), "j.json", prune=True)


@pytest.mark.parametrize(
    ("text", "name"), [(TOML, "j.toml"), (YAML, "j.yaml"), (JSON, "j.json")], ids=["toml", "yaml", "json"]
)
def test_every_error_gives_its_line_and_nothing_is_changed(apply, world, text, name):
    text = text.replace("every 5m", "evry 5m").replace("retries", "retrys")
    with pytest.raises(InputError) as refused:
        apply(text, name)
    wrong = [number for number, line in enumerate(text.splitlines(), 1) if re.search("evry|retrys", line)]
    assert sorted(map(int, re.findall(rf"{name}:(\d+): ", str(refused.value)))) == wrong
    assert ("'retries'" in str(refused.value), world.dump()) == (True, {})


BOMB = "x-0: &a0 [x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}x]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("j.yaml", "jobs:\n- name: a\n  schedule: @daily", "line 3.*Put quotes"),
        ("j.yaml", "jobs:\n- name: a\n  name: b", ":3: 'name' is given twice"),
        ("j.yaml", "jobs: !!python/object/apply:os.getcwd []", "tag"),
        ("j.yaml", BOMB, "aliases repeat too much"),
        ("j.yaml", "[" * 1000, "nests too deeply"),
        ("j.json", '[{"name": "a",\n"name": "b"}]', ":2: 'name' is given twice"),
        ("j.json", '{"jobs": [\n{},]}', "line 2"),
        ("j.toml", "[[job]]", "Did you mean 'jobs'"),
        ("j.toml", "[[jobs]]\nschedule = '@daily'", ":1: .*needs a name"),
        ("j.toml", "[[jobs]]\nname = 'a'\n[[jobs]]\nname = 'A'", ":4: An earlier job"),
        ("j.toml", "[[jobs]]\nname = 'a'\ndeliver = '${UNSET}'", ":3: UNSET is not set"),
    ],
    ids=range(11),
)
def test_refusals(apply, name, text, said):
    with pytest.raises(InputError, match=said):
        apply(text, name)


def test_a_reference_stays_one_in_diffs_errors_and_exports(apply, world, monkeypatch):
    text = '[[jobs]]\nname = "a"\nschedule = "@daily"\nprompt = "Say ${WORD}"\nenv = {PLAIN = "${WORD} $${WORD}"}\n'
    monkeypatch.setenv("WORD", "swordfish")
    changes = apply(text)
    job = next(world.store.jobs.all()).definition
    assert (job.prompt, job.env) == ("Say ${WORD}", {"PLAIN": "swordfish ${WORD}"})
    with pytest.raises(InputError) as refused:
        apply(text + 'pool = "${WORD}!"')
    assert "swordfish" not in f"{changes['a'].differences} {exported(world)[0]} {refused.value}"
    world.client.edit("a", env=job.env | {"MORE": "1"})
    assert "swordfish" not in exported(world)[0]
    monkeypatch.setenv("WORD", "another")
    assert list(apply(text)["a"].differences) == ["env"]


def test_an_export_applies_unchanged_here_and_alike_elsewhere(apply, world, tmp_path, monkeypatch):
    (tmp_path / "s.sh").write_text("date")
    first = world.add("in 20h", name="twin", env={"API_TOKEN": "swordfish-1", "PASSED": None, "RAW": "${A}"})
    world.add(
        "every 2 weeks on friday at 16:00",
        name="twin",
        env={"API_TOKEN": "swordfish-2"},
        paused=True,
        command="a\r\n'''\"\"\"\\",
    )
    world.add(
        None,
        after=first.id,
        call="a:b",
        args={"none": None, "password": "swordfish-3"},
        origin="telegram:5:42",
    )
    hooks = [f"webhook:https://example.org/{n}?token=swordfish-{n}" for n in (4, 5, 6)]
    world.add(
        "daily at 9; @hourly",
        name="Grüße 📈",
        script=tmp_path / "s.sh",
        prompt="Two\nlines",
        context_from=["self", first.id],
        deliver=hooks,
        start="2027-02-01",
        quiet_hours="22-06",
        repeat=3,
    )
    world.advance("10h")
    text, export = exported(world)
    assert "swordfish" not in text
    jsonschema.validate(tomllib.loads(text), json.loads(schema()))
    for name, secret in export.variables.items():
        monkeypatch.setenv(name, secret)
    assert apply(text) == {}

    elsewhere = World(world.redis, world.home)
    elsewhere.now = world.now
    apply(text, into=elsewhere)
    assert exported(elsewhere)[0].replace(" starting 2027-01-08", "") == text.replace(
        " starting 2027-01-08", ""
    )
    ours, theirs = (
        [
            (job.definition.env, job.definition.args, job.definition.deliver, job.definition.command, job.due)
            for job in each.store.jobs.all()
        ]
        for each in (world, elsewhere)
    )
    assert ours == theirs


@pytest.mark.parametrize(
    "schedule",
    [
        "every 2 weeks on friday at 16:00 UTC",
        "every other friday at 16:00 until june 1",
        "in 30d; every 5d starting tomorrow at 9",
        "every 5h starting next friday at 9",
    ],
)
def test_an_export_fires_at_the_same_instants_a_week_later(apply, world, schedule):
    job = world.add(schedule, name="a", quiet_hours="2-3")
    world.advance("7d")
    elsewhere = World(world.redis, world.home)
    elsewhere.now = world.now
    apply(exported(world)[0], into=elsewhere)
    rules = [each.store.jobs.get(each.client.job(job.name).id).definition.rule for each in (world, elsewhere)]
    assert len({str(preview_of(rule, "UTC", world.now, 20).times) for rule in rules}) == 1


def test_another_file_neither_takes_a_job_over_in_silence_nor_prunes_it(apply, world):
    apply(TOML)
    assert "jobs.toml" in apply(TOML.replace("5m", "6m"), "other.toml")["disk"].notices[0]
    assert apply("jobs = []", "other.toml", prune=True) == {}


def test_a_masked_command_is_never_stored(apply, world):
    world.add(
        name="ping",
        command="PGPASSWORD=swordfish curl -H 'Bearer swordfish' https://me:swordfish@example.org",
    )
    text, export = exported(world)
    assert ("swordfish" in text, len(export.notices), apply(text)) == (False, 1, {})
    with pytest.raises(InputError, match="secret was masked"):
        apply(text, into=World(world.redis, world.home))


def test_relative_paths_count_from_the_file(apply, world, tmp_path):
    (tmp_path / "s.sh").write_text("date")
    text = '[[jobs]]\nname = "a"\nschedule = "@daily"\nscript = "s.sh"\nstart = 2027-02-01'
    apply(text)
    assert (world.client.job("a").script, apply(text)) == (str(tmp_path / "s.sh"), {})


def test_the_published_schema_is_current_and_fits_the_documented_file(apply, monkeypatch):
    assert (DOCS / "jobs.schema.json").read_text() == schema(), "run `make format`"
    example = re.search(r"```toml\n(.*?)```", (DOCS / "how-to/job-files.md").read_text(), re.DOTALL)[1]
    jsonschema.validate(tomllib.loads(example), json.loads(schema()))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(example.replace("command", "comand")), json.loads(schema()))
    monkeypatch.setenv("HOOK_URL", "https://example.org/hook")
    assert list(apply(example)) == ["disk", "brief"]


def test_two_applies_at_once_make_each_job_once(world, tmp_path):
    (file := tmp_path / "jobs.toml").write_text(TOML)
    late = [world.client.apply(file, dry_run=True) for _ in range(2)]
    world.client.apply(file)
    with pytest.raises(ConflictError):
        late.pop().carry_out()
    done = carry_out(lambda: late.pop() if late else world.client.apply(file, dry_run=True))
    assert [change.action for change in done.changes] == ["keep", "keep"]
    assert [job.name for job in world.client.jobs()] == ["disk", "tidy"]


def test_a_job_that_the_file_made_twice_is_pruned_to_one(world, apply):
    first = apply(TOML)["disk"]
    world.advance("1s")
    world.add(name="disk", source=first.new.source)
    assert apply(TOML) == {}
    apply(TOML, prune=True)
    assert world.client.job("disk").id == first.id


def test_followers_are_counted_as_they_will_be(apply):
    def file(numbers):
        followers = [{"name": f"f{number}", "after": "lead", "command": "true"} for number in numbers]
        return json.dumps([{"name": "lead", "schedule": "@daily", "command": "true"}, *followers])

    with pytest.raises(InputError, match="150 jobs would run after the same one"):
        apply(file(range(150)), "jobs.json")
    assert len(apply(file(range(100)), "jobs.json")) == 101
    assert apply(file(range(100)), "jobs.json") == {}
    with pytest.raises(InputError, match="101 jobs"):
        apply(file(range(1, 101)), "jobs.json")
    assert set(apply(file(range(1, 101)), "jobs.json", prune=True)) == {"f0", "f100"}


def test_an_option_in_two_spellings_is_refused(apply):
    with pytest.raises(InputError, match="the same option"):
        apply(
            '[[jobs]]\nname = "a"\nschedule = "@daily"\ncommand = "true"\ntz = "UTC"\ntimezone = "Asia/Tokyo"'
        )


def test_a_command_that_names_a_file_beside_the_job_file_is_told_where_it_runs(apply, tmp_path):
    (tmp_path / "backup.sh").touch(0o755)
    text = '[[jobs]]\nname = "a"\nschedule = "@daily"\ncommand = "./backup.sh"\n'
    assert 'workdir = "."' in apply(text)["a"].notices[0]
    assert apply(text + 'workdir = "."')["a"].notices == []
