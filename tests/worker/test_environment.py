"""Variables, arguments and the interpreter."""

import venv

import pytest

from matins import InputError


def test_an_env_file_is_read_at_each_run_and_never_stored(world, tmp_path):
    (file := tmp_path / ".env").write_text(
        "export A='one two' # why\nB=$A\nC=file\nAPI_TOKEN=swordfish-1234\n"
    )
    job = world.add(command='echo "$A/$B/$C/$API_TOKEN"', env_file=file, env={"C": "job"})
    assert world.run(job)[1].output == "one two/$A/job/***\n"
    assert "swordfish" not in repr(world.dump())
    file.write_bytes("\ufeffA=Grüße\r\n".encode())
    assert world.run(job)[1].output == "Grüße//job/\n"


def test_a_wrong_line_is_named_and_not_quoted(world, tmp_path):
    (file := tmp_path / ".env").write_text("A=1\n")
    job = world.add(env_file=file)
    file.write_text("A=1\n\nswordfish\n")
    assert "Line 3 of" in (error := world.run(job)[0].error)
    assert "swordfish" not in error
    with pytest.raises(InputError, match="Line 3 of"):
        world.add(env_file=file)
    file.unlink()
    assert "is not a file" in world.run(job)[0].error


def test_one_variable_is_set_or_removed_without_the_rest(world):
    job = world.add(
        command='echo "$A$B$C$API_TOKEN" | rev', env={"A": "1", "B": "2", "API_TOKEN": "hsifdrows"}
    )
    world.client.edit(job.id, set_env={"C": "3"}, unset_env=["A"])
    assert world.run(job)[1].output == "swordfish32\n"
    with pytest.raises(InputError, match="Z"):
        world.client.edit(job.id, unset_env=["Z"])


def test_a_script_gets_its_arguments_as_they_are(world, tmp_path):
    (script := tmp_path / "show.sh").write_text('printf "[%s]" "$@"')
    arguments = ["--to", "a b, c", "$(id)", "--to"]
    assert world.run(script=script, script_args=arguments)[1].output == "[--to][a b, c][$(id)][--to]"


def test_an_interpreters_environment_comes_first_for_a_command(world, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    _, output = world.run(
        command="command -v python; echo $VIRTUAL_ENV", interpreter=tmp_path / "env/bin/python"
    )
    assert output.output.split() == [f"{tmp_path}/env/bin/python", f"{tmp_path}/env"]
