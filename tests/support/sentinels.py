"""A primary, its replica and three real sentinels, on loopback."""

import signal
import subprocess
import time
from contextlib import suppress

import redis

from matins.store.embedded.binary import server_for
from tests.support.redis_server import RedisServer, free_port
from tests.support.waiting import until

PASSWORD = "watchword"


class Sentinels:
    def __init__(self, folder):
        self.primary = RedisServer(folder / "first", "--appendfsync", "always")
        self.replica = RedisServer(folder / "second", "--appendfsync", "always")
        self.replica.client.replicaof("127.0.0.1", self.primary.port)
        until(self._linked)
        ports = [free_port() for _ in range(3)]
        self.processes = [self._watch(folder, port) for port in ports]
        self._clients = [redis.Redis.from_url(f"redis://:{PASSWORD}@127.0.0.1:{port}") for port in ports]
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
        self.url = f"redis+sentinel://{hosts}/jobs/0?sentinel_password={PASSWORD}"
        until(self._ready)

    def fail_over(self, unreplicated=0.0):
        """Kill the primary, whose replica misses its last `unreplicated` seconds. It comes back as the replica."""
        until(self._ready, 60)
        self.replica.process.send_signal(signal.SIGSTOP)
        if unreplicated:
            self.primary.client.client_kill_filter(_type="replica")
            time.sleep(unreplicated)
        self.primary.kill()
        self.replica.process.send_signal(signal.SIGCONT)
        self.primary, self.replica = self.replica, self.primary
        until(lambda: all(view["port"] == self.primary.port for view in self._views()), 60)
        self.replica.start("--replicaof", "127.0.0.1", str(self.primary.port))
        until(self._linked)

    def kill(self):
        for process in (*self.processes, self.primary.process, self.replica.process):
            process.kill()
            process.wait()

    def _watch(self, folder, port):
        (path := folder / f"sentinel-{port}.conf").write_text(
            f"bind 127.0.0.1\nport {port}\nrequirepass {PASSWORD}\ndir {folder}\n"
            f"sentinel monitor jobs 127.0.0.1 {self.primary.port} 2\n"
            "sentinel down-after-milliseconds jobs 2000\nsentinel failover-timeout jobs 6000\n"
        )
        return subprocess.Popen([server_for(folder, print), path, "--sentinel"], stdout=subprocess.DEVNULL)

    def _linked(self):
        with suppress(redis.ConnectionError):  # a sentinel drops the clients of a server that it reconfigures
            if self.primary.client.info("replication").get("master_link_status") == "up":
                self.primary, self.replica = self.replica, self.primary  # the sentinels have failed back
            return self.replica.client.info("replication").get("master_link_status") == "up"

    def _living(self):
        return [
            client
            for client, process in zip(self._clients, self.processes, strict=True)
            if process.poll() is None
        ]

    def _views(self):
        return [client.execute_command("SENTINEL MASTER", "jobs") for client in self._living()]

    def _ready(self):
        with suppress(redis.ConnectionError):
            replicas = [client.execute_command("SENTINEL SLAVES", "jobs") for client in self._living()]
            return all(view["num-other-sentinels"] == 2 for view in self._views()) and all(
                [(each["flags"], each["master-link-status"]) for each in known] == [("slave", "ok")]
                for known in replicas
            )
