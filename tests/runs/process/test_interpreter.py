import json
import venv

import pytest

from matins import InputError

LOOK = """
import importlib.util, json, os, sys

def look():
    leaked = bool(importlib.util.find_spec("matins")) or any("matins" in os.path.basename(each) for each in sys.path)
    return [sys.prefix, leaked, os.environ.get("PYTHONPATH")]

if __name__ == "__main__":
    print(json.dumps(look()))
"""


@pytest.mark.parametrize("action", [{"script": "look.py"}, {"call": "look:look"}])
def test_it_runs_in_the_users_environment_and_nothing_of_ours_leaks(world, tmp_path, monkeypatch, action):
    venv.create(tmp_path / "own", symlinks=True)
    (tmp_path / "look.py").write_text(LOOK)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", "/the/workers")
    _, said = world.run(interpreter="~/own/bin/python", workdir=tmp_path, **action)
    assert json.loads(said.output) == [str(tmp_path / "own"), False, None]


@pytest.mark.parametrize("path", ["python3", "/bin/sh", "/usr/bin/pythonw", "/usr/bin/python3-config"])
def test_what_cannot_be_one_is_refused_at_creation(world, path):
    with pytest.raises(InputError, match="interpreter"):
        world.add(call="m:f", interpreter=path)


@pytest.mark.parametrize(
    "make",
    [
        lambda path: None,
        lambda path: path.mkdir(),
        lambda path: path.touch(),
        lambda path: path.symlink_to("/bin/sh"),
        lambda path: (path.write_text("#!/bin/sh\nexit 1"), path.chmod(0o755)),
        lambda path: (path.write_bytes(b"\x7fELF junk"), path.chmod(0o755)),
    ],
)
def test_a_missing_or_broken_one_is_a_failed_run_that_names_it(world, tmp_path, make):
    make(tmp_path / "python")
    assert str(tmp_path / "python") in world.run(call="os:getcwd", interpreter=tmp_path / "python")[0].error


def test_shell_scripts_ignore_it_and_an_empty_value_clears_it(world, tmp_path):
    (tmp_path / "a.sh").write_text("echo hi")
    job = world.add(script=tmp_path / "a.sh", interpreter="/gone/python")
    assert world.run(job)[0].state == "ok"
    assert world.client.edit(job, interpreter="").interpreter is None
