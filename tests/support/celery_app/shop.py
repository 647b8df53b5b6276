"""An application's own Celery app, which knows nothing of Matins."""

import os
import time
from pathlib import Path

from celery import Celery

app = Celery("shop", broker=os.environ["SHOP_BROKER"], backend=os.environ.get("SHOP_BACKEND") or None)
app.conf.broker_transport_options = {"polling_interval": 0.05}


def did(what):
    with Path("done").open("a") as file:
        file.write(f"{what}\n")


@app.task(bind=True)
def echo(self, *arguments, **named):
    did(self.request.id)
    return {"arguments": arguments, "named": named, "priority": self.request.delivery_info["priority"]}


@app.task(bind=True)
def fail(self):
    did(self.request.id)
    raise ValueError("No such customer")


@app.task(bind=True)
def wait_for(self, file):
    did(self.request.id)
    Path(f"{self.request.id}.pid").write_text(str(os.getpid()))
    while not Path(file).exists():
        time.sleep(0.02)
    return "Released"


@app.task(bind=True)
def own_id(self):
    did(self.request.id)
    return self.request.id
