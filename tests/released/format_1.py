"""The store and the backup that release 7da1846 wrote, and the surroundings that their jobs need."""

import json
from collections import defaultdict
from pathlib import Path

from tests.released import dump
from tests.support.http_server import LoopbackServer, Response

FOLDER = Path(__file__).parent / "format-1"
BACKUP = FOLDER / "matins.backup"
LISTINGS = ("list", "runs", "deliveries", "inbox", "incidents", "token list")

# The jobs name these without a folder, so they are looked for in the worker's HOME.
_FILES = {
    "watch.sh": "echo 'price: 12'\n",
    "report.py": "def build(region, limit=1):\n    return {'region': region, 'limit': limit}\n",
}


def load_store(redis):
    """Put the raw store, Celery's queues included, into an empty database. Its namespace is the default one."""
    dump.load(redis, FOLDER / "store.jsonl")


def printed():
    """What the release printed for each of LISTINGS with --json; and under `output`, for each run by its id."""
    return json.loads((FOLDER / "printed.json").read_text())


def secrets():
    return json.loads((FOLDER / "secrets.json").read_text())


class Topics(LoopbackServer):
    """Stands in for ntfy. A topic in `refused` gets that status."""

    def __init__(self):
        super().__init__()
        self.refused, self.arrived = {}, defaultdict(list)

    def answer(self, request):
        topic = request.path.strip("/")
        if topic in self.refused:
            return Response(self.refused[topic], "Not now")
        self.arrived[topic].append(request.body.decode())
        return Response(200, {"id": "1"})


def surround(stack, topics, model_server):
    """Give the stack the files and settings that the jobs were made with."""
    for name, text in _FILES.items():
        (stack.folder / name).write_text(text)
    stack.env["HOME"] = str(stack.folder)
    stack.configure(
        platforms__ntfy__api_url=topics.url,
        concurrency_groups__database=1,
        store__keep_for="36500d",  # or a beat would prune the history, which only gets older
        **{f"agent__{name}": value for name, value in model_server.settings().items()},
    )
