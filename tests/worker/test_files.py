"""What a run leaves in its folder, and what `attach` names."""

from hashlib import sha256

import pytest

from matins import InputError, NotFoundError
from matins.runs.journal_access import answer


def contents(world, run):
    return {each.name: b"".join(world.client.read_file(run.id, each.name)) for each in run.files}


def test_each_run_has_an_empty_folder_that_goes_with_it(world):
    job = world.add(command='cd "$MATINS_FILES"; ls -A; printf 1 > a.csv; pwd')
    world.run(job)
    run, output = world.run(job)
    [folder] = output.output.splitlines()
    assert [each.model_dump() for each in run.files] == [
        {"name": "a.csv", "size": 1, "media_type": "text/csv", "sha256": sha256(b"1").hexdigest()}
    ]
    assert world.run(command=f"test -e {folder}")[0].state == "error"


@pytest.mark.parametrize("inline", [False, True])
def test_a_function_has_the_folder_too(world, code, inline):
    source = "def main(): Path(matins.context.get('MATINS_FILES'), 'a').write_text('1')"
    run, _ = world.run(**code.function(f"import matins.context\n{source}"), inline=inline)
    assert contents(world, run) == {"a": b"1"}


def test_attach_takes_files_when_the_run_ends(world, code, receiver):
    made = code.shell("mkdir x y; printf 1 > x/a.csv; printf 2 > y/a.csv; printf 3 > .hidden.csv")
    run, _ = world.run(**made, attach=["**/*.csv", "*.pdf"], deliver=receiver.target)
    world.deliver()
    assert contents(world, run) == {"a.csv": b"1", "a-2.csv": b"2"}
    assert "No file matches --attach *.pdf" in receiver.contents[0]


@pytest.mark.parametrize("pattern", ["../*", "/etc/passwd"])
def test_attach_cannot_name_what_is_outside_the_workdir(world, pattern):
    with pytest.raises(InputError, match="workdir"):
        world.add(attach=pattern)


@pytest.mark.parametrize(
    ("made", "why"),
    [
        ("ln -s {secret} a", "leads outside"),
        ("ln -s {home} a", "leads outside"),
        ("mkfifo a", "not a regular"),
    ],
)
def test_what_is_no_file_of_the_runs_is_named_and_not_followed(world, tmp_path, receiver, made, why):
    (secret := tmp_path / "secret").write_text("swordfish")
    command = 'cd "$MATINS_FILES"; ' + made.format(secret=secret, home=tmp_path)
    run, _ = world.run(command=command, deliver=receiver.target)
    world.deliver()
    assert (run.files, why in receiver.contents[0]) == ([], True)


def test_past_the_cap_a_file_is_left_out_and_the_text_arrives(world, receiver):
    world.configure(files={"max_size": "1kB"})
    job = world.add(command='head -c 600 /dev/urandom > "$MATINS_FILES/a"; echo Hi', deliver=receiver.target)
    assert [len(world.run(job)[0].files) for _ in range(2)] == [1, 0]
    world.deliver()
    assert ("Hi" in receiver.contents[1], "raise max_size" in receiver.contents[1]) == (True, True)


def test_past_fifty_files_the_rest_are_named(world):
    run, output = world.run(command='cd "$MATINS_FILES"; touch $(seq 60)')
    assert (len(run.files), "Put them in an archive" in output.stderr) == (50, True)


def test_files_from_before_a_sleep_are_there_after_it(world, code):
    run, _ = world.run(
        schedule="@yearly",
        **code.shell("""
            matins step draw -- sh -c 'cd "$MATINS_FILES"; mkdir in; printf 1 > in/a'
            matins sleep 1h
            cd "$MATINS_FILES"; tr 1 2 < in/a > b
        """),
    )
    assert contents(world, world.go_on(run, "1h")[0]) == {"a": b"1", "b": b"2"}


def test_saving_overwrites_nothing(world, tmp_path):
    run, _ = world.run(command='head -c 300000 /dev/urandom > "$MATINS_FILES/a"')
    [file] = world.client.files(run.id, save=tmp_path / "out")
    assert sha256((tmp_path / "out/a").read_bytes()).hexdigest() == file.sha256
    with pytest.raises(InputError, match="exists"):
        world.client.files(run.id, save=tmp_path / "out")
    with pytest.raises(NotFoundError, match="no file 'b'"):
        world.client.read_file(run.id, "b")


def test_files_go_with_the_last_run_that_holds_them(world):
    jobs = [world.add("@yearly", command='printf 1 > "$MATINS_FILES/a"') for _ in range(2)]
    runs = [world.run(job)[0] for job in jobs]
    world.client.remove(jobs[0].id)
    world.beat("2h")
    assert contents(world, runs[1]) == {"a": b"1"}
    world.client.remove(jobs[1].id)
    world.beat("400d")
    world.beat("2h")
    assert [name for name in world.dump() if name.startswith("file") and ":" in name] == []


def test_a_backup_has_the_files(world, tmp_path):
    run, _ = world.run(command='head -c 300000 /dev/urandom > "$MATINS_FILES/a"')
    before = contents(world, run)
    world.client.backup(tmp_path / "backup")
    world.start_afresh()
    world.client.restore(tmp_path / "backup", replace=True)
    assert contents(world, run) == before


def test_an_export_that_stops_writing_its_file_is_heard_of(world, code, receiver):
    world.run(**code.shell("mkdir out"), attach="out", deliver=receiver.target)
    world.deliver()
    assert "No file matches --attach out. For a folder's files, write out/*" in receiver.contents[0]


def test_a_steps_file_is_kept_before_the_step_is_recorded(world):
    run = world.client.run(world.add("manual").id)
    attempt = world.claim()
    key = answer(attempt, [b"begin", b"python", b"write", b"", b"", b"", b""])[1]
    (attempt.files.make_folder() / "report.txt").write_text("Figures")
    answer(attempt, [b"end", key, b"ok", b"null", b""])
    world.look("1m")  # its worker has died

    (later := world.claim()).files.restore()
    assert later.run.id == run.id
    assert (later.files.make_folder() / "report.txt").read_text() == "Figures"
