"""matins-slim, really installed, against roles that run the full package."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.http_server import Receiver, Response

pytestmark = pytest.mark.timeout(300)  # the first one fetches the libraries

APPLICATION = Path(__file__).with_name("application.py")


def run_python(environment, stack, *arguments):
    command = [environment.python, *arguments]
    return subprocess.run(
        command, env=stack.env, cwd=stack.folder, capture_output=True, text=True, timeout=90
    )


@pytest.mark.parametrize("libraries", ["bare", "oldest"])
def test_every_method_of_the_client_works(libraries, request, stack, own_redis, receiver, model_server):
    environment = request.getfixturevalue(libraries)
    stack.configure(redis_url=own_redis.url)
    stack.configure(**{f"agent__{name}": value for name, value in model_server.settings().items()})
    stack.start("beat", "worker", "deliver")
    with Receiver() as refusing:
        refusing.script = [410] * 3
        done = run_python(environment, stack, APPLICATION, receiver.target, refusing.target)
    assert not done.returncode, done.stderr
    assert done.stderr == ""
    assert Path(done.stdout.strip()).is_relative_to(environment.folder)
    assert "zwölf" in receiver.contents[0]
    assert receiver.contents[1] == "From the application"
    assert stack.client.job("report").env == {"WORD": "zwölf"}


def test_the_command_line_works_with_the_oldest_libraries(oldest, stack, receiver):
    stack.start("worker")  # on the embedded store, which matins-slim finds in the home folder
    stack.program = oldest.bin / "matins-slim"
    jobs = stack.folder / "jobs.yaml"
    jobs.write_text("jobs:\n  - {name: filed, schedule: weekdays at 8am, command: echo filed}\n")
    stack.cli("apply", jobs)
    assert "08:30:00" in stack.cli("add", "30 8 * * 1-5", "--command", "true", "--name", "typed").stdout
    stack.cli("edit", "typed", "--command", "echo edited")
    assert "edited" in stack.cli("run", "typed", "--wait").stdout
    assert "At 08:30 on Monday through Friday" in stack.cli("show", "typed").stdout
    assert "filed" in stack.cli("list").stdout
    assert stack.json("list") == [job.model_dump(mode="json") for job in stack.client.jobs()]
    assert [job["name"] for job in tomllib.loads(stack.cli("export").stdout)["jobs"]] == ["filed", "typed"]
    assert "jobs" in json.loads(stack.cli("schema").stdout)["properties"]
    assert "--deliver" in stack.cli("add", "--help").stdout
    assert "apply" in stack.cli("--help").stdout

    receiver.script = [Response(200, {"id": "1"})]
    stack.configure(platforms__ntfy__api_url=receiver.url)
    stack.cli("send", "ntfy:topic", "**Bold**\n\n| a | b |\n|---|---|\n| 1 | 2 |", "--markdown")
    assert b"1 | 2" in receiver.requests[0].body


def test_no_module_of_the_client_needs_a_library_that_is_left_out(oldest, stack):
    script = """
import importlib, pkgutil, matins
for module in pkgutil.walk_packages(matins.__path__, "matins.", onerror=lambda name: None):
    if module.name.split(".")[1] in ("core", "store", "delivery", "client", "context", "plugins"):
        try:
            importlib.import_module(module.name)
        except ModuleNotFoundError:
            print(module.name)
"""
    done = run_python(oldest, stack, "-c", script)
    loaded_only_for_their_extras = ["matins.core.tracing.sdk", "matins.store.embedded.fetch"]
    assert (done.stdout.split(), done.stderr) == (loaded_only_for_their_extras, "")


@pytest.mark.parametrize("libraries", ["bare", "oldest"])
def test_asking_for_a_role_says_what_to_install(libraries, request, stack):
    stack.program = request.getfixturevalue(libraries).bin / "matins-slim"
    for role in ("up", "beat", "worker", "deliver", "web", "mcp", "flower", "demo", "service"):
        assert "Install matins, " in stack.cli(role, code=1).stderr
    assert not stack.home.exists()


def test_celerys_own_command_says_what_to_install(oldest, stack):
    done = run_python(oldest, stack, "-m", "celery", "-A", "matins", "worker")
    assert done.returncode
    assert "Install matins, " in done.stderr
    assert "Traceback" not in done.stderr


def test_what_needs_an_extra_names_it(bare, stack):
    assert "Install matins-slim[cli]" in run_python(bare, stack, "-m", "matins", "list").stderr
    stack.program = bare.bin / "matins-slim"
    assert "Install matins-slim[cli]" in stack.cli("list", code=1).stderr
    assert "Install matins-slim[cli]" in stack.cli("--help").stdout
    sending = "from matins import Matins; Matins().send('local', '*Hello*', markdown=True)"
    assert "Install matins-slim[markdown]" in run_python(bare, stack, "-c", sending).stderr


def test_a_library_that_the_application_has_too_old_is_named(oldest, stack):
    metadata = stack.folder / "theirs" / "typer-0.9.0.dist-info" / "METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Name: typer\nVersion: 0.9.0\n")
    stack.env["PYTHONPATH"] = str(stack.folder / "theirs")
    stack.program = oldest.bin / "matins-slim"
    assert "needs typer>=0.29. Install matins-slim[cli]" in stack.cli("list", code=1).stderr


def test_with_no_store_it_says_to_name_one(bare, stack):
    stack.env |= {"PATH": str(bare.bin), "HOME": str(stack.folder), "XDG_CACHE_HOME": str(stack.folder)}
    done = run_python(bare, stack, "-c", "from matins import Matins; Matins().jobs()")
    assert "set MATINS_REDIS_URL to the store that your workers use" in done.stderr


def test_steps_work_in_a_python_with_only_the_slim_client(bare, world, code):
    source = "def main():\n    matins.step('a', did, 'a')\n    matins.sleep('1h')\n    return matins.__file__"
    run, _ = world.run(schedule="manual", interpreter=str(bare.python), **code.function(source))
    assert Path(world.go_on(run, "1h")[1].output).is_relative_to(bare.folder)
    assert code.done == ["a"]


def test_an_applications_own_tests_need_only_the_slim_client(oldest, stack):
    script = """
from matins.testing import FakeMatins
with FakeMatins() as fake:
    fake.enqueue("json:dumps", args={"obj": [7]}, delay="1h", deliver="slack:C0123")
    fake.advance("1h")
print(fake.delivered[0].content[-3:])
"""
    done = run_python(oldest, stack, "-c", script)
    assert (done.stdout[-4:], done.stderr) == ("[7]\n", "")


def test_an_applications_use_of_it_is_typed(bare, stack):
    (stack.folder / "typed.py").write_text("""
from typing import assert_type
from matins import AsyncMatins, Matins, Run, job, step

@job("daily", retries=3)
def build(customer: int = 1) -> str:
    return step("name", str, customer)

async def main() -> None:
    assert_type(build(2), str)
    assert_type(Matins(namespace="shop").enqueue(build, args={"customer": 7}), Run)
    assert_type(await AsyncMatins().runs(limit=1), list[Run])
    await AsyncMatins().run("build", wiat=True)  # type: ignore[call-arg]
""")
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", bare.python, "typed.py"]
    done = subprocess.run(mypy, cwd=stack.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
