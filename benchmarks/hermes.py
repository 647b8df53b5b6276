"""What Hermes Agent's clients wait for when they ask for every job."""

import json
import time

import httpx2
import psutil

from benchmarks.core import spread

JOBS = 100_000


def hermes(stack):
    """`/api/jobs` with no limit, over loopback, three times."""
    stack.configure(web__token="benchmark")
    for first in range(0, JOBS, 10_000):
        stack.client.add_many(
            {"schedule": f"{n % 60} 3 1 1 *", "command": "true", "name": f"job {n}"}
            for n in range(first, first + 10_000)
        )
    web = stack.spawn(stack.program, "web")
    url, server = f"{stack.url(web)}/api/jobs", psutil.Process(web.pid)
    first_bytes, whole, cpu, resident = [], [], [], 0
    for _ in range(3):
        start, used, body = time.perf_counter(), sum(server.cpu_times()[:2]), bytearray()
        with httpx2.stream("GET", url, headers={"authorization": "Bearer benchmark"}, timeout=300) as answer:
            first_bytes.append((time.perf_counter() - start) * 1000)
            for chunk in answer.iter_bytes():
                body += chunk
                resident = max(resident, server.memory_info().rss)
        whole.append(time.perf_counter() - start)
        cpu.append(sum(server.cpu_times()[:2]) - used)
        assert len(json.loads(body)["jobs"]) == JOBS
    yield f"{JOBS:,} jobs: {spread(whole, 's')}"
    yield f"until the answer begins: {spread(first_bytes, 'ms')}"
    yield f"the web process: CPU {spread(cpu, 's')}; at most {resident / 1e6:.0f} MB resident"
