"""How much memory a large file takes on its way through a bucket."""

import re
from pathlib import Path

import httpx2

from tests.support.bucket import Bucket
from tests.support.http_server import Receiver
from tests.support.platforms import Slack
from tests.support.waiting import until

SIZE = 200_000_000


def _peak_mb(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6


def bucket(stack):
    """Each process's peak, after a run with no file and then after one with the file."""
    with Bucket(stack.spawn, stack.folder) as server, Slack() as slack, Receiver() as hook:
        stack.configure(
            **server.settings, **{f"platforms__slack__{k}": v for k, v in slack.settings["slack"].items()}
        )
        names = ("worker", "deliver", "web")
        roles = [*stack.start(*names[:2]), stack.spawn(stack.program, "web", "--port", "0")]
        httpx2.get(f"{stack.url(roles[2])}/readyz").raise_for_status()
        peaks = []
        for command in ("echo Small", f'head -c {SIZE} /dev/zero > "$MATINS_FILES/large"'):
            job = stack.client.add("manual", command=command, deliver=[slack.target, hook.target])
            stack.client.run(job)
            until(lambda job=job: len(stack.client.deliveries(job, state="delivered")) == 2, 300)
            for file in hook.requests[-1].json["data"].get("files", []):
                assert len(httpx2.get(file["url"], timeout=60).content) == SIZE
            peaks.append(list(map(_peak_mb, roles)))
        assert list(map(len, slack.files)) == [SIZE]
    for name, before, after in zip(names, *peaks, strict=True):
        yield f"{name}: {before:.0f} MB, and {after - before:.0f} MB more with the file"
