"""What a page costs with 100,000 jobs stored, in 1,000 tenants."""

import statistics
import time

import httpx2
import psutil

from benchmarks.recovery import QUICK
from tests.support.http_server import Receiver, Response
from tests.support.waiting import until

_LISTS = "jobs jobs?q=job+99007 jobs?state=paused runs runs?state=lost deliveries incidents inbox"
_PAGES = """
    / /jobs /jobs?cursor=99990 /jobs?q=job+99007 /jobs?q=job /jobs?q=job+9&state=paused /jobs?state=paused
    /jobs?state=failing /jobs?tag=team-7 /jobs?tag=team-7+nightly /jobs?tenant=t7 /jobs/new
    /runs /runs?state=failed /runs?state=lost /runs?since=1h /runs?until=1h
    /runs?grep=absent /runs?tag=team-7 /runs?tenant=t7
    /deliveries /incidents /questions /inbox /stats /limits /audit /audit?tenant=t7 /workers /metrics
    /api/jobs?limit=50"""


def pages(stack):
    """Each route 10 times over loopback, as the owner and as one tenant. The CPU is the web role's and the store's."""
    up, job, run = _fill(stack)
    url, servers = stack.url(up), [psutil.Process(stack.store_pid())]
    servers += [each for each in psutil.Process(up.pid).children() if "web" in each.cmdline()]
    routes = [*_PAGES.split(), f"/jobs/{job.id}", f"/jobs/{job.id}/edit", f"/runs/{run.id}"]
    routes += [f"/api/v1/{each}" for each in _LISTS.split()]
    views = {
        "owner": ("benchmark", [*routes, "/jobs?tenant=default", "/limits/edit?kind=tenant&name=t7"]),
        "tenant": (stack.client.access.create("t7", "admin", "t7")[1], routes),
    }
    for who, (secret, seen) in views.items():
        with httpx2.Client(base_url=url, headers={"authorization": f"Bearer {secret}"}, timeout=300) as http:
            for route in seen:
                _timed(http, route)
                before = _cpu(servers)
                times = [_timed(http, route) for _ in range(10)]
                cpu = (_cpu(servers) - before) * 1000 / len(times)
                median = statistics.median(times)
                yield f"{median:5.1f} ms median, {max(times):5.1f} worst, {cpu:3.0f} of CPU  {who:6} {route}"


def _fill(stack):
    """30 of the tenant t7's jobs have 100 runs each, and a third of those jobs fail or go unheard."""
    stack.configure(web__token="benchmark", log__level="info")
    client = stack.client
    client.add_many(
        {
            "schedule": f"{n % 60} 3 1 {_far_month()} *",
            "command": "true",
            "name": f"job {n}",
            "paused": n % 50 == 7,
        }
        | {"tenant": f"t{n % 1000}", "tags": [f"team-{n % 20}", "nightly"]}
        for n in range(100_000)
    )
    for n in range(1000):
        client.set_tenant(f"t{n}", concurrency=50, max_jobs=1000)
    for n in range(20):
        client.set_group(f"g{n}", concurrency=5, rate="10/s")
    with Receiver() as receiver:
        receiver.answer = lambda request: Response(410 if request.path.endswith("/1") else 200)
        up = stack.up(web=True)
        busy = client.add_many(
            {
                "schedule": "every 20m",
                "deliver": f"{receiver.target}/{n % 6}",
                "overlap": "allow",
                "tenant": "t7",
            }
            | QUICK
            | ({} if n % 6 else {"call": "jobs:missing"})
            for n in range(30)
        )
        runs = [client.run(job) for job in busy for _ in range(100)]
        until(lambda: not (client.status().queued or client.status().counts.undelivered), 300)
    return up, busy[0], runs[-1]


def _cpu(processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def _far_month():
    """So that none of the idle jobs fires meanwhile."""
    return (time.gmtime().tm_mon + 5) % 12 + 1


def _timed(http, route):
    start = time.perf_counter()
    http.get(route).raise_for_status()
    return (time.perf_counter() - start) * 1000
