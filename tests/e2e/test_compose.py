"""No Docker engine is needed: the file is checked by Compose, and each service's command is run directly."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from matins.store.embedded.binary import server_for
from tests.support.redis_server import free_port
from tests.support.stack import BIN
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def services():
    prefix = ROOT / ".cache" / "compose"
    if not (program := shutil.which("docker-compose", path=prefix / "bin")):
        fetch = [sys.executable, "-m", "matins.store.embedded.fetch", prefix, "docker-compose >=2"]
        subprocess.run(fetch, check=True)
        program = prefix / "bin" / "docker-compose"
    command = [program, "--env-file", os.devnull, "config", "--format", "json"]
    done = subprocess.run(
        command, cwd=ROOT, env={"REDIS_PASSWORD": "swordfish"}, capture_output=True, check=True
    )
    return json.loads(done.stdout)["services"]


def test_the_topology(services):
    assert services["beat"]["deploy"]["replicas"] == 2
    assert not {"ports", "container_name"} & set(services["worker"]), "these would stop --scale"
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    assert all("healthcheck" in service for service in services.values())
    assert [volume["type"] for volume in services["redis"]["volumes"]] == ["volume"]


@pytest.mark.timeout(300)
def test_each_services_command_runs_and_turns_healthy(services, stack, tmp_path, receiver):
    # What a container's own network and image would provide: its ports, and the programs on PATH.
    redis_port, flower_port, web_port = free_port(), free_port(), free_port()
    server = Path(server_for(tmp_path, print))
    (programs := tmp_path / "bin").mkdir()
    (programs / "redis-server").write_text(
        f'#!/bin/sh\nexec "{server}" "$@" --bind 127.0.0.1 --port {redis_port} --dir "{tmp_path}"\n'
    )
    (programs / "redis-cli").write_text(
        f'#!/bin/sh\nexec "{str(server).replace("-server", "-cli")}" -p {redis_port} "$@"\n'
    )
    for program in programs.iterdir():
        program.chmod(0o755)
    stack.env["PATH"] = f"{programs}:{BIN}:{os.environ['PATH']}"

    def local(text):
        text = re.sub(r"\b5555\b", str(flower_port), re.sub(r"\b8642\b", str(web_port), text))
        return text.replace("redis:6379", f"127.0.0.1:{redis_port}").replace("0.0.0.0", "127.0.0.1")

    def healthy(service):
        kind, *words = map(local, service["healthcheck"]["test"])
        command = ["sh", "-c", *words] if kind == "CMD-SHELL" else words
        return subprocess.run(command, env=stack.env, capture_output=True).returncode == 0

    for name in ("redis", *services.keys() - {"redis"}):
        stack.env |= {key: local(value) for key, value in services[name]["environment"].items() if value}
        assert not healthy(services[name]), name
        stack.spawn(*map(local, services[name]["command"]))
        until(lambda: healthy(services[name]), 60)  # noqa: B023

    scripts = Path(services["worker"]["volumes"][0]["source"])
    stack.cli("add", "in 1s", "--script", scripts / "disk.sh", "--deliver", receiver.target)
    until(lambda: receiver.requests)
    assert receiver.requests[0].json["type"] == "run.finished"
