"""What jobs see and what receivers are sent. It leaves a record of every kind behind, for the other collectors."""

from tests.released.surface.shapes import fields
from tests.support.http_server import Response
from tests.support.waiting import until

EVENTS = {
    *("run.finished", "run.message", "run.failed", "run.stalled", "job.recovered"),
    *("delivery.dead", "delivery.missed", "test"),
}
# As the docs list them. A job's processes have other variables, which are private.
OURS = tuple(
    f"MATINS_{name}" for name in ["JOB", "RUN", "ATTEMPT", "SCHEDULED", "DELIVER", "ORIGIN", "INPUT", "HOME"]
)
INHERITED = {
    "USER": "someone",
    "SHELL": "/bin/sh",
    "TZ": "UTC",
    "TMPDIR": "/tmp",
    "LANGUAGE": "en",
    **dict.fromkeys(("LANG", "LC_ALL"), "C.UTF-8"),
    **dict.fromkeys(("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"), "/dev/null"),
    "no_proxy": "127.0.0.1,localhost",
}


def configure(stack, receiver, model_server):
    stack.env |= INHERITED | {"HOME": str(stack.folder)}
    stack.configure(
        destinations__ops=receiver.target,
        worker__lease="2s",  # a run that no worker serves is reported after four
        **{f"agent__{name}": value for name, value in model_server.settings().items()},
    )


def facts(stack, api, receiver, model_server):
    def add(name, **options):
        return api.post("/api/v1/jobs", json={"name": name, "schedule": "manual", **options}).json()

    def run(name):
        return ended(api.post(f"/api/v1/jobs/{name}/run").json())

    def ended(run):
        return api.get(f"/api/v1/runs/{run['id']}", params={"wait": 60}).json()

    def events():
        return {request.json["type"] for request in receiver.requests}

    down = {"/gone", "/outage"}
    receiver.answer = lambda request: Response(503 if request.path in down else 200)
    place = {"origin": "probe:chat:thread", "failure_target": "ops"}

    add("stalled", command="true", pool="unserved", **place)
    api.post("/api/v1/jobs/stalled/run")
    model_server.calls = [("send_message", {"target": "ops", "text": "By the way"})]
    add("agent", prompt="Any news?", deliver=f"{receiver.target}/agent", **place)
    api.post("/api/v1/jobs/agent/run")
    for name in ("gone", "outage"):
        add(name, command="echo hello", deliver=f"webhook:{receiver.url}/{name}", ladder="100ms", **place)
        run(name)
    until(lambda: len(api.get("/api/v1/deliveries", params={"state": "dead"}).json()) == 2)
    down.remove("/outage")
    run("outage")
    add("flaky", command="test -e seen || { touch seen; false; }", **place)
    run("flaky")
    run("flaky")
    add("failing", command="false")
    run("failing")
    add("letter", command="echo hello", origin="api_server:session", deliver="origin")
    run("letter")
    stack.cli("send", "ops", "Hello")

    job = add("env", command="env", deliver="probe:chat:thread", **place)
    trigger = api.post(f"/api/v1/jobs/{job['id']}/trigger-secret").json()
    fired = api.post(
        trigger["path"], headers={"authorization": f"Bearer {trigger['secret']}"}, content="event"
    )
    yield from fields("http POST /api/v1/jobs/{job_id}/trigger 202 body", fired.json())
    for line in api.get(f"/api/v1/runs/{ended(fired.json())['id']}/output").json()["output"].splitlines():
        name, _, value = line.partition("=")
        if value and (name.startswith(OURS) or name in (*INHERITED, "PATH", "HOME")):
            yield f"job variable {name}"

    until(lambda: not EVENTS - events(), 60)
    until(lambda: any(request.path == "/hook/agent" for request in receiver.requests))
    for request in receiver.requests:
        yield from fields(f"webhook {request.json['type']} body", request.json)
        yield f"webhook {request.method} {request.headers['content-type']}"
        yield from (f"webhook header {name}" for name in request.headers if name.startswith("webhook-"))
