import socket
import subprocess

import redis

from matins.store.embedded.binary import server_for
from tests.support.waiting import until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    """A real server on loopback, with AOF, that can be killed and started again."""

    def __init__(self, folder, *options):
        folder.mkdir(exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self._command = [server_for(folder, print), "--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--repl-diskless-sync-delay", "0"]
        self._command += ["--dir", str(folder), "--appendonly", "yes", "--save", "", *options]
        self.start()

    def start(self, *options):
        self.process = subprocess.Popen([*self._command, *options], stdout=subprocess.DEVNULL)
        until(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False
