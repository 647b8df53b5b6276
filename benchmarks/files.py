"""How long a large file takes to import or apply."""

import json
import time

from benchmarks.core import spread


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


def apply(stack):
    """The whole command, for a TOML file of 10,000 jobs: into an empty store, and then again. Three times."""
    jobs = (
        f'[[jobs]]\nname = "job {n}"\nschedule = "{n % 60} 3 * * *"\ncommand = "echo {n}"\n'
        for n in range(10_000)
    )
    (stack.folder / "jobs.toml").write_text("\n".join(jobs))
    stack.cli("list")  # starts the store
    times = {"10,000 added, 0 unchanged.": [], "Nothing to change, 10,000 unchanged.": []}
    for number in range(3):
        stack.configure(namespace=f"round{number}")
        for expected, seconds in times.items():
            start = time.perf_counter()
            said = stack.cli("apply", "jobs.toml").stdout
            seconds.append(time.perf_counter() - start)
            assert said.endswith(f"{expected}\n")
    for said, seconds in times.items():
        yield f"{spread(seconds, 's')}: {said}"
