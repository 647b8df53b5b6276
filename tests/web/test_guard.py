import re
import socket

import pytest

from matins.web import api, hermes
from tests.support.site import OWNER

PROMPT = {"schedule": "every 1m", "prompt": "Hello"}


def operations(site):
    paths = site.admin.get("/openapi.json").json()["paths"]
    found = [
        (method, re.sub(r"\{\w+\}", "a" * 12, path)) for path, methods in paths.items() for method in methods
    ]
    assert {api.router.prefix, hermes.router.prefix} <= {
        path[: len(each)] for _, path in found for each in ("/api/v1", "/api/jobs")
    }
    return found


def test_all_but_the_health_checks_need_a_token(site):
    closed = [
        *operations(site),
        *(("get", path) for path in ("/", "/jobs", "/metrics", "/openapi.json", "/unknown")),
    ]
    for http in (site.stranger, site.holding("wrong")):
        assert {http.request(method, path).status_code for method, path in closed} == {401}
    assert [site.stranger.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    assert site.browser().get("/api/v1/jobs").status_code == 401, "a cookie opens no route of the API"


def test_a_read_token_changes_nothing(site):
    reader = site.scoped("read")
    writes = [
        (method, path)
        for method, path in operations(site)
        if method != "get" and not path.endswith("/trigger")
    ]
    assert {
        reader.request(method, path).status_code for method, path in [*writes, ("post", "/jobs/new")]
    } == {403}
    assert [reader.get(path).status_code for path in ("/api/v1/jobs", "/metrics", "/")] == [200] * 3


def test_a_token_is_stored_hashed_and_its_sessions_end_with_it(site, world):
    _, secret = site.access.create("laptop", "admin")
    browser = site.browser(secret)
    assert not {secret, *browser.cookies.values()} & set(re.findall(r"\w+", str(world.dump())))
    site.access.revoke("LAPTOP")
    assert (site.holding(secret).get("/api/v1/jobs").status_code, browser.get("/").status_code) == (401, 401)


def test_a_restore_brings_no_revoked_token_back(site, world, tmp_path):
    _, secret = site.access.create("old", "admin")
    world.client.backup(tmp_path / "b")
    site.access.revoke("old")
    world.client.restore(tmp_path / "b", replace=True)
    assert site.holding(secret).get("/api/v1/jobs").status_code == 401


def test_the_trust_rule_holds_on_every_way_to_make_or_edit_a_job(serve, world):
    site = serve(
        destinations={"ops": "ntfy:ops"}, agent={"toolsets": ["web", "shell"], "command": "agent {prompt}"}
    )
    http, url = site.scoped("schedule"), "/api/v1/jobs"
    job = http.post(url, json=PROMPT | {"deliver": ["ops", "origin"], "name": "mine"}).json()
    assert job["toolsets"] == ["web"]
    forbidden = dict.fromkeys(
        (
            "command",
            "script",
            "call",
            "interpreter",
            "workdir",
            "model",
            "base_url",
            "agent_command",
            "monitor_url",
            "origin",
            "source",
        ),
        "x",
    )
    forbidden |= {
        "env": {"A": "b"},
        "toolsets": ["shell"],
        "deliver": "ops,webhook:http://127.0.0.1:9",
        "unpin": True,
    }
    for field, value in forbidden.items():
        for response in (
            http.post(url, json=PROMPT | {field: value}),
            http.patch(f"{url}/mine", json={field: value}),
        ):
            assert (response.status_code, response.json()["field"]) == (403, field)
    assert http.patch(f"{url}/mine", json={"toolsets": None}).status_code == 403, "the default has a shell"
    assert http.patch(f"{url}/mine", json={"prompt": "Goodbye"}).json()["prompt"] == "Goodbye"

    world.add(None, after="mine", command="sh")
    assert http.patch(f"{url}/mine", json={"prompt": "Print: id"}).status_code == 403

    for powers in ({"command": "true"}, {"prompt": "Go"}, {"prompt": "Go", "toolsets": ["files"]}):
        id = world.add(**powers).id
        tried = [http.patch(f"{path}/{id}", json={"prompt": "Delete it all"}) for path in (url, "/api/jobs")]
        tried.append(http.post(f"/jobs/{id}/edit", data={"action": "prompt", "prompt": "Delete it all"}))
        assert [each.status_code for each in tried] == [403] * 3
    assert http.post("/api/jobs", json=PROMPT | {"name": "x", "deliver": "ntfy:theirs"}).status_code == 403
    assert (
        http.post("/jobs/new", data={"schedule": "@daily", "action": "command", "command": "id"}).status_code
        == 403
    )
    assert http.post(f"{url}/mine/trigger-secret").status_code == 403


def test_an_oversized_body_is_refused_before_it_is_sent(site):
    with socket.create_connection(("127.0.0.1", site.port), timeout=30) as connection:
        head = f"POST /api/v1/jobs HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {OWNER}"
        connection.sendall(f"{head}\r\ncontent-length: 1048577\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("path", ["/api/v1/jobs", "/api/jobs", "/login"])
def test_so_is_one_that_states_no_length(site, path):
    assert site.admin.post(path, content=iter([b" " * (1 << 20), b" "])).status_code == 413


def test_a_foreign_host_is_refused(serve):
    site = serve(web={"url": "https://matins.example.org", "allowed_hosts": ["web"]})
    answers = {
        host: site.admin.get("/api/v1/jobs", headers={"host": host}).status_code
        for host in (
            "localhost:1",
            "[::1]:8642",
            "MATINS.example.org",
            "web:8642",
            "other.example.org",
            "localhost.example.org",
            "192.0.2.1",
        )
    }
    assert list(answers.values()) == [200] * 4 + [400] * 3


def test_a_request_from_another_site_changes_nothing(site, world):
    browser, url = site.browser(), f"/jobs/{world.add().id}/pause"
    del browser.headers["origin"]
    foreign = [
        {},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": site.url, "sec-fetch-site": "same-site"},
    ]
    assert [browser.post(url, headers=headers).status_code for headers in foreign] == [403] * 4
    assert world.client.jobs()[0].state == "scheduled"
    assert (
        browser.post(url, headers={"sec-fetch-site": "same-origin"}, data={"back": "//example.org"}).url.path
        == "/"
    )
    assert world.client.jobs()[0].state == "paused"


def test_a_link_signs_in_but_is_no_token_and_expires(site, world):
    code, browser = site.access.new_link_code(), site.http(follow_redirects=True)
    [key] = world.redis.keys(world.key("session:*"))
    assert 0 < world.redis.ttl(key) <= 900
    assert site.holding(code).get("/api/v1/jobs").status_code == 401
    signed = browser.get(f"/login?code={code}")
    assert (signed.status_code, "HttpOnly" in signed.history[0].headers["set-cookie"]) == (200, True)
    stolen = site.http(cookies=dict(browser.cookies))
    browser.post("/logout", headers={"origin": site.url})
    assert stolen.get("/").status_code == 401
    world.redis.delete(key)
    assert "has expired" in browser.get(f"/login?code={code}").text
