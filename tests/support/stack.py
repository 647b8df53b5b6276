"""Matins as real processes."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import psutil
import redis

from matins.client.internal import Client
from matins.store.embedded import EmbeddedStore
from tests.support.waiting import until

BIN = Path(sys.executable).parent


class Stack:
    def __init__(self, folder, **settings):
        self.folder, self.home = folder, folder / "home"
        self.env = {
            **os.environ,
            "MATINS_HOME": str(self.home),
            "MATINS_TIMEZONE": "UTC",
            "MATINS_WEB__PORT": "0",
        }
        self.configure(**settings)
        self.program = str(BIN / "matins")
        self._processes, self._client = [], None

    def configure(self, **settings):
        self.env |= {f"MATINS_{name.upper()}": str(value) for name, value in settings.items()}

    @property
    def client(self):
        if self._client is None:
            with mock.patch.dict(os.environ, self.env):
                self._client = Client()
        return self._client

    def cli(self, *arguments, code=0):
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=90
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, code=0):
        return json.loads(self.cli(*arguments, "--json", code=code).stdout)

    def spawn(self, *command):
        log = self.folder / f"{len(self._processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                list(map(str, command)),
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        process.log = log
        self._processes.append(process)
        return process

    def start(self, *roles):
        """Each role is its command line. Returns the processes once they have said that they are alive."""
        processes = [self.spawn(self.program, *role.split()) for role in roles]
        until(lambda: {process.pid for process in processes} <= self.pids(), 60)
        return processes

    def up(self, web=False):
        process = self.spawn(self.program, "up", "--web" if web else "--no-web")
        until(lambda: set(self.roles()) >= {"beat", "worker", "deliver"}, 60)
        return process

    def url(self, process):
        """Where a process that serves HTTP listens."""
        return until(lambda: re.search(r'"url": "(http[^"]+)"', process.log.read_text()), 60)[1]

    def roles(self):
        return {role.kind: role.pid for role in self.client.status().roles}

    def store_pid(self):
        with redis.Redis.from_url(EmbeddedStore(self.home).url) as server:
            return server.info("server")["process_id"]

    def pids(self):
        return {role.pid for role in self.client.status().roles}

    def finished(self, job, count=1):
        """The job's finished runs, oldest first, once there are `count`."""

        def probe():
            runs = [run for run in reversed(self.client.runs(job.id)) if run.finished]
            return runs if len(runs) >= count else None

        return until(probe, 60)

    def close(self):
        family = []
        for process in self._processes:
            if process.poll() is None:
                with suppress(psutil.Error):
                    family += [
                        psutil.Process(process.pid),
                        *psutil.Process(process.pid).children(recursive=True),
                    ]
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        for process in self._processes:
            process.wait()
            print(f"--- {process.args}\n{process.log.read_text()[-4000:]}")  # pytest shows it on a failure
        if self._client:
            self._client.close()
        EmbeddedStore(self.home).stop()
