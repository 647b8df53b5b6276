"""Other applications' Celery workers, and the brokers that they use."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from tests.support.conda import from_conda_forge
from tests.support.installing import ROOT, UV, call
from tests.support.redis_server import free_port
from tests.support.waiting import lines, until

_OLD = ["celery[redis]==5.5.3", "django>=5.2", "django-celery-beat", "celery-redbeat"]


@cache
def old_python():
    """With Celery 5.5, django-celery-beat and RedBeat, and no Matins."""
    folder = ROOT / ".cache" / f"celery-5.5-{os.environ.get('PYTEST_XDIST_WORKER', '')}"
    call(UV, "venv", "-q", "--allow-existing", "-p", sys.executable, folder)
    call(UV, "pip", "install", "-q", "-p", folder, *_OLD)
    return str(folder / "bin" / "python")


class _Process:
    def __init__(self, command, folder, variables, ready):
        self.log = folder / f"{type(self).__name__}.log"
        with self.log.open("w") as file:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | variables,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        until(lambda: ready in self.log.read_text() or self._process.poll() is not None, 120)
        assert self._process.poll() is None, self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


class ShopWorker(_Process):
    def __init__(self, folder, broker, backend="", python=sys.executable):
        shutil.copy(Path(__file__).with_name("celery_app") / "shop.py", folder)
        self.folder = folder
        self.settings = {"broker_url": broker} | ({"result_backend": backend} if backend else {})
        quiet = ("--without-gossip", "--without-mingle", "--without-heartbeat")
        command = [python, "-m", "celery", "-A", "shop", "worker", "-c", "2", "-l", "info", *quiet]
        super().__init__(command, folder, {"SHOP_BROKER": broker, "SHOP_BACKEND": backend}, " ready.")

    @property
    def done(self):
        return lines(self.folder / "done")


class RabbitMq(_Process):
    def __init__(self, folder):
        program, port = from_conda_forge("rabbitmq-server"), free_port()
        self.url = f"amqp://guest:guest@127.0.0.1:{port}//"
        (config := folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.default = 127.0.0.1:{port}\ndeprecated_features.permit.transient_nonexcl_queues = true\n"
        )
        variables = {
            "PATH": f"{program.parent}:{os.environ['PATH']}",
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_CONFIG_FILE": str(config),
            "RABBITMQ_NODENAME": f"test{port}@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "logs"),
        }
        # In our own process group, since one that Erlang starts would outlive the test.
        script = f"epmd & exec {program}"
        super().__init__(["sh", "-c", script], folder, variables, "Starting broker... completed")
