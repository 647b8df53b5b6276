"""The public surface of an installed Matins, as one fact a line. It works on the release and on later commits."""

import subprocess
from pathlib import Path

from tests.released.surface import commands, jobs, tools, web
from tests.support.http_server import Receiver
from tests.support.model_server import ModelServer


def collect(stack):
    """`stack` names the program, and an empty Redis."""
    _install_plug_in(stack)
    with Receiver() as receiver, ModelServer() as model_server:
        jobs.configure(stack, receiver, model_server)
        stack.configure(web__token=web.TOKEN)
        *_, server = (stack.spawn(stack.program, role) for role in ("beat", "worker", "deliver", "web"))
        found = set(_introspected(stack))
        with web.connect(stack.url(server)) as api:
            found |= set(jobs.facts(stack, api, receiver, model_server))
            found |= set(web.facts(api))
        return found | set(commands.facts(stack)) | set(tools.facts(stack))


def broken(released, current):
    """What a user of the release would trip over.

    A line "X requires Y" is a demand, not a promise: it may go, and only something new may bring one.
    """
    gone = [f"gone: {line}" for line in released - current if " requires " not in line]
    demands = [line for line in current - released if " requires " in line]
    return sorted(gone + [f"new: {line}" for line in demands if line.partition(" requires ")[0] in released])


def _install_plug_in(stack):
    site = stack.folder / "site"
    (info := site / "probe-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: probe\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[matins.adapters]\nprobe = probe_adapter:Probe\n")
    (site / "probe_adapter.py").symlink_to(Path(__file__).with_name("probe_adapter.py"))
    stack.env["PYTHONPATH"] = str(site)


def _introspected(stack):
    command = [Path(stack.program).with_name("python"), "-P", Path(__file__).with_name("introspect.py")]
    env = stack.env | {"PROBE_HOME_CHANNEL": "home-chat"}  # only here: with a home, nothing reaches the inbox
    done = subprocess.run(command, env=env, cwd=stack.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()
