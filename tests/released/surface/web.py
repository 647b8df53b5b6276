"""The HTTP routes and the metrics."""

import json

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from tests.released.surface.shapes import described, fields

TOKEN = "an-invented-token-for-the-surface"


def connect(url):
    def refuse_failures(response):
        assert response.is_success, response.read()

    return httpx2.Client(
        base_url=url,
        headers={"authorization": f"Bearer {TOKEN}"},
        timeout=70,
        event_hooks={"response": [refuse_failures]},
    )


def facts(api):
    for collect in (_documented, _undocumented, _streams, _hermes, _metrics):
        yield from collect(api)


def _documented(api):
    document = api.get("/openapi.json").json()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield (route := f"http {method.upper()} {path}")
            for each in operation.get("parameters", []):
                name = f"{each['in']} {each['name']}"
                yield from described(f"{route} {name}", each["schema"], document, is_input=True)
                if each.get("required"):
                    yield f"{route} requires {name}"
            body = operation.get("requestBody", {})
            if body.get("required"):
                yield f"{route} requires a body"
            for content in body.get("content", {}).values():
                yield from described(f"{route} body", content["schema"], document, is_input=True)
            for status, response in operation["responses"].items():
                yield f"{route} {status}"
                # Every refusal has the same body, which _undocumented looks at.
                for content in response.get("content", {}).values() if status.startswith("2") else ():
                    yield from described(
                        f"{route} {status} body", content.get("schema", {}), document, is_input=False
                    )


def _undocumented(api):
    def seen(route, response):
        owner = f"http {route} {response.status_code}"
        yield from fields(f"{owner} body", response.json())
        headers = {"etag", "location", "link", "x-next-cursor", "www-authenticate"} & set(response.headers)
        yield from (f"{owner} header {name}" for name in headers)

    for path in ("/healthz", "/readyz", "/api/v1/jobs", "/api/jobs"):
        yield from seen(f"GET {path} with no token", httpx2.get(api.base_url.join(path)))
    yield from seen("GET /api/v1/runs", api.get("/api/v1/runs?limit=1"))
    job = {"schedule": "manual", "command": "true"}
    yield from seen("POST /api/v1/jobs", api.post("/api/v1/jobs", json=job))
    url = api.base_url.join("/api/v1/jobs")
    yield from seen(
        "POST /api/v1/jobs", httpx2.post(url, headers=api.headers, json=job | {"timeout": "soon"})
    )
    for prefix in ("X-Matins", "X-Hermes"):
        chat = {f"{prefix}-Delivery-{part}": "probe" for part in ("Platform", "Chat-Id", "Thread-Id")}
        if api.post("/api/v1/jobs", json=job, headers=chat).json()["origin"]["thread_id"] == "probe":
            yield from (f"http POST /api/v1/jobs header {name}" for name in chat)


def _streams(api):
    def events(response):
        name = None
        for line in response.iter_lines():
            if line.startswith("event: "):
                name = line.removeprefix("event: ")
            elif line.startswith("data: "):
                yield name, json.loads(line.removeprefix("data: "))

    with api.stream("GET", "/api/v1/events") as response:
        wanted = {"ready", "job", "run", "delivery", "incident"}
        for name, data in events(response):
            yield from fields(f"http GET /api/v1/events event {name}", data)
            if name == "ready":
                job = {"schedule": "manual", "command": "echo hello; false", "deliver": "ops"}
                run = api.post(f"/api/v1/jobs/{api.post('/api/v1/jobs', json=job).json()['id']}/run").json()
            if not (wanted := wanted - {name}):
                break
    with api.stream("GET", f"/api/v1/runs/{run['id']}/follow") as response:
        for name, data in events(response):
            yield from fields(f"http GET /api/v1/runs/{{run_id}}/follow event {name}", data)


def _hermes(api):
    """The OpenAPI document says only that these answer with an object."""
    for schedule in ("30m", "every 2h", "0 9 * * *"):
        added = api.post("/api/jobs", json={"name": "hermes", "schedule": schedule, "prompt": "Hello"}).json()
        yield from fields("http POST /api/jobs 200 body", added)
    for route in ("GET ", "PATCH ", "POST /pause", "POST /resume", "POST /run", "DELETE "):
        method, action = route.split(" ")
        body = {"name": "renamed"} if method == "PATCH" else None
        answer = api.request(method, f"/api/jobs/{added['job']['id']}{action}", json=body).json()
        yield from fields(f"http {method} /api/jobs/{{job_id}}{action} 200 body", answer)
    yield from fields("http GET /api/jobs 200 body", api.get("/api/jobs?include_disabled=1&limit=500").json())


def _metrics(api):
    for family in text_string_to_metric_families(api.get("/metrics").text):
        for sample in family.samples:
            yield f"metric {sample.name}"
            yield f"metric {sample.name} is of a {family.type}"
            yield from (f"metric {sample.name} {label}={value}" for label, value in sample.labels.items())
