"""What a page costs with 100,000 jobs stored."""

import statistics
import time

import httpx2

from benchmarks.recovery import QUICK
from tests.support.http_server import Receiver, Response
from tests.support.waiting import until


def pages(stack):
    """Each route 20 times, over loopback. 30 jobs have 100 runs each, and a third of those fail or go unheard."""
    stack.configure(web__token="benchmark", log__level="info")
    client = stack.client
    client.add_many(
        {"schedule": f"{n % 60} 3 1 1 *", "command": "true", "name": f"job {n}"} for n in range(100_000)
    )
    with Receiver() as receiver:
        receiver.answer = lambda request: Response(410 if request.path.endswith("/1") else 200)
        up = stack.up(web=True)
        busy = client.add_many(
            {"schedule": "every 20m", "deliver": f"{receiver.target}/{n % 6}", "overlap": "allow", **QUICK}
            | ({} if n % 6 else {"call": "jobs:missing"})
            for n in range(30)
        )
        runs = [client.run(job) for job in busy for _ in range(100)]
        until(lambda: not (client.status().queued or client.status().counts.undelivered), 300)
    routes = ["/", "/jobs", "/jobs?cursor=99990", "/jobs?q=job+99999", "/jobs?q=job", "/jobs?state=paused"]
    routes += [f"/jobs/{busy[0].id}", f"/jobs/{busy[0].id}/edit", "/runs", f"/runs/{runs[-1].id}"]
    routes += ["/deliveries", "/incidents", "/inbox", "/workers", "/metrics", "/api/jobs?limit=50"]
    lists = (
        "jobs",
        "jobs?q=job+99999",
        "jobs?state=paused",
        "runs",
        "runs?state=lost",
        "deliveries",
        "incidents",
        "inbox",
    )
    with httpx2.Client(
        base_url=stack.url(up), headers={"authorization": "Bearer benchmark"}, timeout=300
    ) as http:
        for route in (*routes, *(f"/api/v1/{each}" for each in lists)):
            times = [_timed(http, route) for _ in range(21)][1:]
            yield f"{statistics.median(times):5.1f} ms median, {max(times):5.1f} worst  {route}"
        yield f"{_timed(http, '/api/jobs'):.0f} ms  /api/jobs, all on one page"


def _timed(http, route):
    start = time.perf_counter()
    http.get(route).raise_for_status()
    return (time.perf_counter() - start) * 1000
