"""What would fail when it is due is said when the job is added."""

import sys

import pytest

from matins import InputError


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project" / "reports").mkdir(parents=True)
    (folder / "__init__.py").write_text("raise SystemExit('imported')")
    (folder / "daily.py").write_text("from os import getcwd\nasync def build(): pass")
    (folder / "open.py").write_text("from os import *")
    (folder.parent / "backup.sh").touch(0o755)
    (folder.parent / "plain.sh").touch(0o644)
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"command": "./backup.sh --all > log"}, "--workdir ."),
        ({"command": "MODE=1 sh backup.sh"}, "--workdir ."),
        ({"command": "python3 reports/daily.py; date"}, "--workdir ."),
        ({"command": "./bakup.sh", "workdir": "."}, "bakup.sh on this machine"),
        ({"command": "./plain.sh", "workdir": "."}, "chmod +x"),
        ({"command": "rsinc -a a b"}, "no program rsinc"),
        ({"call": "reports.daily:build"}, "--workdir ."),
        ({"call": "reprots.daily:build", "workdir": "."}, "no module reprots.daily"),
        ({"call": "reports.dayly:build", "workdir": "."}, "no module reports.dayly"),
        ({"call": "reports.daily:biuld", "workdir": "."}, "has no biuld. Did you mean"),
        ({"call": "shlex:qoute"}, "has no qoute"),
        ({"prompt": "Go", "model": "nonsense:x"}, "no provider called nonsense"),
        ({"prompt": "Go", "model": "x", "provider": "nonsense"}, "no provider called nonsense"),
    ],
)
def test_what_will_not_be_found_is_named(world, options, said):
    [notice] = world.add(**options).notices
    assert said in notice


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    "options",
    [
        {"command": "./backup.sh", "workdir": "."},
        {"command": "cd project && ./backup.sh"},
        {"command": "~/project/backup.sh"},
        {"command": "$HOME/project/backup.sh"},
        {"command": "PATH=/opt/bin tool"},
        {"command": "greet() { echo hi; }; greet"},
        {"command": "for n in 1 2; do echo $n; done"},
        {"call": "reports.daily:build", "workdir": "."},
        {"call": "reports.daily:getcwd", "workdir": "."},
        {"call": "reports.open:getcwd", "workdir": "."},
        {"call": "os.path:join"},
        {"call": "time:time"},
        {"call": "theirs:build", "interpreter": sys.executable},
    ],
)
def test_what_may_work_passes_in_silence(world, options):
    assert world.add(**options).notices == []


def test_an_env_that_no_process_could_be_started_with_is_refused(world):
    with pytest.raises(InputError, match="Put large values in a file"):
        world.add(env={f"V{number}": "x" * 30_000 for number in range(100)})
