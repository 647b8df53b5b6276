"""What the commands print with --json, their exit codes, and the keys of a job file."""

import json
import os
import signal
import subprocess

from tests.released.surface.shapes import described, fields
from tests.support.http_server import Receiver


def facts(stack):
    return [*_printed(stack), *_exit_codes(stack), *_job_file(stack)]


def _printed(stack):
    found = []

    def show(command, *arguments, code=0):
        value = stack.json(*command.split(), *arguments, code=code)
        found.extend(fields(f"json {command}: ", value))
        return value

    show("add", "@yearly", "--name", "disk", "--command", "true", "--origin", "probe:chat:thread")
    show("edit", "disk", "--timeout", "5m")
    for command in ("show", "pause", "resume", "trigger", "trigger --revoke", "run --wait"):
        show(command, "disk")
    show("backfill", "disk", "--from", "2024-01-01", "--to", "2024-01-02")
    show("remove", "disk")
    show("output", "agent")
    show("cancel", show("run", "stalled")["id"])
    for command in ("list", "runs", "inbox", "incidents", "status", "token link"):
        show(command)
    show("doctor", code=1)
    dead = [entry for entry in show("deliveries") if entry["state"] == "dead"]
    deliver = stack.roles()["deliver"]
    os.kill(deliver, signal.SIGSTOP)  # or an entry could arrive before it is shown, and have no rungs left
    try:
        show("redeliver", next(entry["id"] for entry in dead if entry["job_name"] == "outage"))
        show("redeliver --dead")
    finally:
        os.kill(deliver, signal.SIGCONT)
    show("send", "ops", "Hello")
    show("next", "@daily")
    show("token create", "reader")
    show("token list")
    show("token revoke", "reader")
    (stack.folder / "jobs.toml").write_text(
        '[[jobs]]\nname = "filed"\nschedule = "manual"\ncommand = "true"\n'
    )
    show("apply", "jobs.toml")
    (stack.folder / "crontab").write_text("0 9 * * * true\n61 9 * * * true\n")
    show("import --dry-run", "crontab", "--format", "crontab")
    # The keys of `queued` are whichever pools have runs waiting.
    return [line.replace(": .", ": ").rstrip(": ") for line in found if ".queued." not in line]


def _exit_codes(stack):
    with Receiver(started=False) as closed:
        away = {"MATINS_REDIS_URL": closed.url.replace("http", "redis")}
        for case, arguments, env in (
            ("no such job", "show missing", {}),
            ("bad input", "next never-ever", {}),
            ("an unknown option", "next --no-such-option", {}),
            ("a store out of reach", "list", away),
            ("a failed run, with --wait", "run failing --wait", {}),
            ("a send that is refused", "send probe:PermanentError Hello", {}),
            ("status --check with the role alive", "status --check worker", {}),
            ("status --check with no such role", "status --check worker", {"MATINS_NAMESPACE": "empty"}),
        ):
            command = [stack.program, *arguments.split()]
            done = subprocess.run(
                command, env=stack.env | env, cwd=stack.folder, capture_output=True, text=True
            )
            assert "Traceback" not in done.stderr
            yield f"exit code {done.returncode} for {case}"


def _job_file(stack):
    schema = json.loads(stack.cli("schema").stdout)
    return described("job file", schema, schema, is_input=True)
