"""How the files in format-1/ were made. They are evidence of what a release wrote: never make them again.

    faketime -f -720d valkey-server --port 6390 &
    python -m tests.released.make_fixtures RELEASE/bin/matins redis://127.0.0.1:6390 NEW_FOLDER

The store's clock is set back so that whatever waits in the fixtures is overdue on any day that a test runs.
"""

import json
import shutil
import sys
from pathlib import Path

import httpx2
import redis

from tests.released import dump
from tests.released.format_1 import LISTINGS, Topics, surround
from tests.support.model_server import ModelServer
from tests.support.stack import Stack
from tests.support.waiting import until

PLACE = Path("/tmp/matins-fixture")
UNTIL_MENDED = ["--env", "MENDED"]  # a variable that only a later worker has
FAILS = [
    "--command",
    'test -n "$MENDED" || { echo "no space left" >&2; exit 3; }; echo mended',
    *UNTIL_MENDED,
]
LONG = 'seq -f "line %g of a long report" 400'

JOBS = {
    "plain": ["0 3 * * *", "--command", "echo plain"],
    "interval": ["every 6h", "--command", "echo Grüße ☀; echo aside >&2", "--deliver", "ntfy:news"],
    "words": ["weekdays at 9am; 0 11 * * sat", "--command", "echo words", "--tz", "Europe/Berlin"],
    "one-time": ["2999-03-01T09:00", "--command", "echo some day"],
    "completed": ["in 2s", "--command", "echo done"],
    "repeated": ["every 1s", "--command", "echo again", "--repeat", "2"],
    "paused": [
        *("*/5 * * * *", "--paused", "--script", "watch.sh", "--start", "2025-01-01", "--end", "2999-01-01"),
        *("--quiet-hours", "22:00-07:00", "--jitter", "30s", "--max-lateness", "1h", "--catch-up", "all"),
        *("--timeout", "90s", "--on-lost", "report", "--pause-after", "5", "--no-wrap-response"),
        *("--deliver", "webhook:https://example.org/hook?token=0123456789abcdef", "--ladder", "1m,10m"),
        *("--origin", "telegram:-1001234567890:42", "--workdir", PLACE, "--interpreter", "/usr/bin/python3"),
    ],
    "overlap-queue": ["@weekly", "--command", "true", "--overlap", "queue", "--catch-up", "skip"],
    "overlap-allow": ["@monthly", "--command", "true", "--overlap", "allow"],
    "overlap-replace": ["@yearly", "--command", "true", "--overlap", "replace"],
    "leader": ["manual", "--command", "echo first"],
    "follower": ["--after", "leader", "--command", 'echo "after $(cat)"'],
    "function": ["manual", "--call", "report:build", "--arg", "region=eu"],
    "variables": [
        *("manual", "--command", 'echo "$REGION ${#API_TOKEN}"'),
        *("--env", "REGION=eu", "--env", "API_TOKEN=invented-0123456789"),
    ],
    "silent": ["manual", "--command", "echo '[SILENT]'", "--deliver", "ntfy:news"],
    "slow": ["manual", "--command", "sleep 60", "--timeout", "200ms"],
    "waiting": ["manual", "--command", 'echo "waited $MATINS_RUN_ID"', "--deliver", "ntfy:down"],
    "long": ["manual", "--command", LONG, "--deliver", "ntfy:long-a,ntfy:long-b"],
    "dead": [
        "manual",
        "--command",
        "echo refused",
        "--deliver",
        "ntfy:refusing",
        "--failure-target",
        "ntfy:ops",
    ],
    "outage": [
        *("manual", "--command", "echo outlasted", "--deliver", "ntfy:outage", "--ladder", "100ms"),
        *("--failure-target", "ntfy:news"),
    ],
    "unsent": ["manual", "--command", "echo never tried", "--deliver", "ntfy:unsent"],
    "letter": [
        "manual",
        "--command",
        "echo for you",
        "--origin",
        "api_server:session-1",
        "--deliver",
        "origin",
    ],
    "failing": ["manual", *FAILS, "--failure-target", "ntfy:ops"],
    "retried": ["manual", *FAILS, "--retries", "2"],
    "event": ["manual", "--command", 'echo "got $(cat)"'],
    "queued": ["manual", "--command", 'echo "$MATINS_RUN_ID" >> queued.log', "--deliver", "ntfy:queued"],
    "pooled": ["manual", "--command", "echo on the gpu", "--pool", "gpu"],
    "interrupted": [
        *("manual", "--command", 'test -n "$MENDED" || sleep 600', *UNTIL_MENDED),
        *("--concurrency-group", "database"),
    ],
    "grouped": ["manual", "--command", "echo my turn", "--concurrency-group", "database"],
    "agent": ["manual", "--prompt", "What is new?", "--context-from", "self", "--deliver", "ntfy:news"],
    "monitor": ["manual", "--prompt", "Has the price changed?", "--monitor-script", "watch.sh"],
    "pinned": [
        *("@daily", "--paused", "--prompt", "Think hard", "--model", "openai:large", "--toolset", "notes"),
        *("--base-url", "https://models.example.org/v1", "--reasoning-effort", "high", "--max-turns", "5"),
        *("--max-tokens", "9000", "--daily-budget", "0.5", "--daily-tokens", "50000"),
        *("--monitor-url", "https://example.org/prices"),
    ],
}


def define(stack):
    """Returns the secrets that were printed."""
    for name, arguments in JOBS.items():
        stack.cli("add", *arguments, "--name", name)
    stack.cli("add", "@hourly", "--command", "true")  # nothing but defaults, and no name
    stack.cli("edit", "words", "--timeout", "10m")
    (stack.folder / "jobs.toml").write_text(
        'source = "ops"\n[[jobs]]\nname = "from-file"\nschedule = "manual"\ncall = "report:build"\n'
        'args = {region = "${REGION}", limit = 3}\n'
    )
    stack.env["REGION"] = "us"
    stack.cli("apply", stack.folder / "jobs.toml")
    tokens = {
        scope: stack.json("token", "create", f"{scope}-token", "--scope", scope)["token"]
        for scope in ("read", "schedule", "admin")
    }
    return {
        "tokens": tokens,
        "trigger": stack.json("trigger", "event")["secret"],
        "webhook": stack.cli("secret", "webhook").stdout.strip(),
    }


def live(stack, topics, model_server, secrets):
    """Run the jobs, then stop the roles one by one, so that work is left at every stage."""

    def states(listing, job):
        return [each["state"] for each in stack.json(listing, job)]

    def stop(process):
        process.terminate()
        process.wait()

    topics.refused = {"refusing": 403} | dict.fromkeys(("down", "long-a", "long-b", "ops", "outage"), 503)
    beat, worker, deliver, web = (
        stack.spawn(stack.program, role) for role in ("beat", "worker", "deliver", "web")
    )
    model_server.calls = [("save_note", {"name": "last-seen", "text": "version 4.2 came out"})]
    model_server.reply = "**Version 4.2** is new."
    for job in ("agent", "monitor", "plain", "interval", "leader", "function", "from-file", "variables"):
        stack.cli("run", job, "--wait")
    for job in ("silent", "waiting", "waiting", "long", "dead", "outage", "letter"):
        stack.json("run", job, "--wait")
    for job in ("slow", "failing", "failing"):
        stack.json("run", job, "--wait", code=1)
    stack.cli("incidents", "--ack", stack.json("incidents", "slow")[0]["id"])
    stack.cli("run", "retried")
    until(lambda: stack.json("runs", "retried")[0]["retry_at"])
    until(
        lambda: (states("runs", "repeated"), states("runs", "completed")) == (["ok", "ok", "missed"], ["ok"])
    )
    until(lambda: states("deliveries", "outage") == ["delivered", "dead"])
    stop(deliver)
    stack.json("run", "unsent", "--wait")

    stack.cli("run", "interrupted")
    until(lambda: states("runs", "interrupted") == ["running"])
    stack.cli("run", "grouped")
    until(lambda: stack.json("status")["counts"]["waiting_for_group"])
    stop(beat)
    worker.kill()
    worker.wait()

    stack.cli("cancel", stack.json("run", "leader")["id"])
    for job in ("queued", "queued", "pooled"):  # the second waits behind the first
        stack.cli("run", job)
    url = f"{stack.url(web)}/api/v1/jobs/{stack.json('show', 'event')['id']}/trigger"
    httpx2.post(url, params={"secret": secrets["trigger"]}, content="an early event").raise_for_status()
    stop(web)
    until(lambda: not stack.json("status")["roles"])


def keep(stack, server, secrets, folder):
    printed = {listing: stack.json(*listing.split()) for listing in LISTINGS}
    printed["output"] = {run["id"]: stack.json("output", run["id"]) for run in printed["runs"]}
    for name, value in (("printed.json", printed), ("secrets.json", secrets)):
        (folder / name).write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")
    stack.cli("backup", folder / "matins.backup")
    dump.save(server, folder / "store.jsonl")


def main(program, url, folder):
    server, folder = redis.Redis.from_url(url), Path(folder).resolve()
    assert not server.dbsize(), "Give an empty database."
    folder.mkdir()
    PLACE.mkdir()
    (PLACE / "sitecustomize.py").write_text("import socket\nsocket.gethostname = lambda: 'fixture-host'\n")
    stack = Stack(PLACE, redis_url=url, policy__retry_backoff="1h", delivery__ladder="1h,2h,4h")
    stack.program = program
    stack.env["PYTHONPATH"] = str(PLACE)
    try:
        with Topics() as topics, ModelServer() as model_server:
            surround(stack, topics, model_server)
            # Commands run in another folder than the files', where they would store a script's whole path.
            stack.folder = PLACE / "elsewhere"
            stack.folder.mkdir()
            secrets = define(stack)
            live(stack, topics, model_server, secrets)
            keep(stack, server, secrets, folder)
    finally:
        stack.close()
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main(*sys.argv[1:])
