"""Does what a page says, from top to bottom, in a throwaway home with real processes."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tomllib
from unittest import mock

import platformdirs
import tomli_w
import yaml

from matins.core.settings import load_settings
from tests.docs.pages import ROOT
from tests.docs.transcript import check_usage, commands, matches
from tests.support.redis_server import free_port
from tests.support.stack import BIN
from tests.support.waiting import until

# These install software, need Docker, or would run the tests inside the tests.
NOT_RUN = (
    "pip ",
    "pipx ",
    "docker ",
    "make ",
    ".venv/bin/pytest ",
    ".venv/bin/python -m benchmarks ",
    "matins --install-completion",
)
# Other programs' files, which can only be parsed here.
FOREIGN_FILES = ("pyproject.toml", "prometheus.yml")
# Commands that keep running, and what each logs once it is ready. None means that it opens a port instead.
SERVERS = {
    "matins up": "Dashboard: ",
    "matins beat": '"ready"',
    "matins worker": '"ready"',
    "matins deliver": '"ready"',
    "matins web": '"ready"',
    "celery -A matins worker": '"ready"',
    "matins flower": None,
    "python3 receiver.py": None,
}


class Reader:
    def __init__(self, stack, receiver, model, telegram):
        self.stack, self.receiver, self.model, self.telegram = stack, receiver, model, telegram
        self.folder = stack.folder
        self.python_variables = {}
        self.printed = ""
        self._settings, self._unapplied, self._starting = {}, [], []
        self._port, web_port = free_port(), free_port()
        # A page's addresses and placeholders, as patterns, and what is typed in their place.
        self.substitutes = {
            r"https://[\w.-]+": receiver.url,
            r"\b8099\b": str(self._port),
            r"\b8642\b": str(web_port),
            "matins flower": f"matins flower --port {self._port}",
        }
        stack.home.mkdir(mode=0o700)
        stack.configure(
            web__port=web_port,
            agent__model="openai:small",
            agent__base_url=f"{model.url}/v1",
            agent__api_key="sk-swordfish",
            platforms__telegram__api_url=telegram.url,
            platforms__ntfy__api_url=receiver.url,
        )
        stack.env |= {
            "HOME": str(self.folder),
            "XDG_CONFIG_HOME": str(self.folder / ".config"),
            "XDG_CACHE_HOME": platformdirs.user_cache_dir(),  # so that Valkey is not fetched again
            "PATH": os.pathsep.join([str(self.folder / "bin"), str(BIN), os.environ["PATH"]]),
            "PYTHONUNBUFFERED": "1",
            "COLUMNS": "200",
            # Should an example name some other outside address, its request still ends on loopback.
            **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), receiver.url),
        }

    def follow(self, page):
        for block in page.blocks:
            match block.language:
                case "sh" | "console":
                    for command, shown in commands(block):
                        self.type(command, shown)
                    self.wait_for_servers()
                case "python":
                    self._python(block)
                case "toml":
                    self._data(block, tomllib.loads(block.text))
                case "yaml":
                    self._data(block, yaml.safe_load(block.text))
                case "json":
                    json.loads(block.text)
                case other:
                    assert other in ("text", "mermaid"), f"no check is known for a block of {other!r}"
        for file in list(self._unapplied):
            self.type(f"matins apply {file}")

    def type(self, command, shown=None):
        if command.startswith(NOT_RUN):
            self._check_only(command)
        elif server := next((each for each in SERVERS if f"{command} ".startswith(f"{each} ")), None):
            process = self.stack.spawn("bash", "-c", f"exec {self._local(command)}")
            self._starting.append((process, SERVERS[server]))
        else:
            self._run(self._local(command), shown and self._local(shown))
            self._unapplied = [file for file in self._unapplied if f"apply {file}" not in command]

    def start(self, *servers):
        for command in servers:
            self.type(command)
        self.wait_for_servers()

    def wait_for_servers(self):
        while self._starting:
            self._wait_for(*self._starting.pop())

    def save(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def install(self, program, prints):
        """A stand-in for a program that an example reads from."""
        self.save(f"bin/{program}", f"#!/bin/sh\necho {shlex.quote(prints)}\n").chmod(0o700)

    def _local(self, text):
        for pattern, substitute in self.substitutes.items():
            text = re.sub(pattern, substitute, text)
        return text

    def _run(self, command, shown):
        """Variables last from one command to the next, as in a terminal."""
        saved = self.folder / "variables"
        script = f"set -ae -o pipefail; trap 'env -0 > {saved}' EXIT\n{command}"
        done = subprocess.run(
            ["bash", "-c", script],
            env=self.stack.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=90,
        )
        self.stack.env = dict(each.split("=", 1) for each in saved.read_text().split("\0")[:-1])
        self.printed += done.stdout
        expected = 1 if shown and "ended: error" in shown else 0
        assert done.returncode == expected, f"$ {command}\n{done.stdout}"
        if shown is not None:
            assert matches(shown, done.stdout), f"$ {command}\n{done.stdout}\nBut the page shows:\n{shown}"

    def _check_only(self, command):
        if command.startswith("make "):
            target = command.split()[1]
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(), f"there is no `make {target}`"
        elif command.startswith(("docker ", "matins ")):
            check_usage(command)

    def _wait_for(self, process, sign):
        def ready():
            assert process.poll() is None, process.log.read_text()
            if sign:
                return sign in process.log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self._port)) == 0

        until(ready, 90)

    def _python(self, block):
        given = "".join(f"{name} = {value!r}\n" for name, value in self.python_variables.items())
        file = self.save(block.file or "example.py", given + self._local(block.text))
        if f"python3 {file.name}" not in SERVERS:
            self._run(shlex.join([sys.executable, file.name]), None)

    def _data(self, block, values):
        if block.file in FOREIGN_FILES:
            self.save(block.file, block.text)
        elif "jobs" in values:
            name = block.file or f"jobs-{len(self._unapplied)}.{block.language}"
            self._unapplied.append(self.save(name, self._local(block.text)).name)
        else:
            with mock.patch.dict(os.environ, MATINS_CONFIG=str(self.save("checked.toml", block.text))):
                load_settings()
            if block.file:
                assert block.file == "matins.toml", f"no check is known for {block.file}"
                self._settings |= tomllib.loads(self._local(block.text))
                (self.stack.home / block.file).write_text(tomli_w.dumps(self._settings))
