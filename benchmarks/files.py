"""How long a large import takes."""

import json
import time


def importing(stack):
    """The whole command, for a Hermes Agent file of 10,000 jobs and then one of 100,000, each into an empty store."""
    stack.configure(agent__model="openai:any", agent__api_key="none")
    for count in (10_000, 100_000):
        schedules = [{"kind": "cron", "expr": f"{n % 60} {n % 24} * * *"} for n in range(120)]
        schedules += [{"kind": "interval", "minutes": 30}] * 40
        jobs = [
            {"id": f"{n:012x}", "name": f"job {n}", "prompt": "Any news?", "schedule": schedules[n % 160]}
            for n in range(count)
        ]
        (stack.folder / "jobs.json").write_text(json.dumps({"jobs": jobs}))
        stack.configure(namespace=f"of{count}")
        start = time.perf_counter()
        said = stack.cli("import", "jobs.json", "--tz", "UTC").stdout.splitlines()[-1]
        yield f"{time.perf_counter() - start:.1f} s: {said}"
