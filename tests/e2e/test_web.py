import re
import socket
import stat

import httpx2

from tests.support.waiting import until


def test_up_prints_a_link_that_signs_in_and_tokens_come_and_go(stack, receiver):
    up = stack.up(web=True)
    link = until(lambda: re.search(r"Dashboard: (\S+)", up.log.read_text()))[1]
    with httpx2.Client(base_url=stack.url(up), follow_redirects=True, timeout=30) as http:
        assert "All is well" in http.get(link).text
        kept = stack.home / "web-token"
        assert stat.S_IMODE(kept.stat().st_mode) == 0o600
        owner = {"authorization": f"Bearer {kept.read_text().strip()}"}
        job = {"schedule": "manual", "command": "cat", "name": "echo", "deliver": receiver.target}
        assert http.post("/api/v1/jobs", json=job, headers=owner).status_code == 201

        trigger = stack.json("trigger", "echo")
        http.post(
            httpx2.URL(trigger["url"]).path, params={"secret": trigger["secret"]}, content="from outside"
        )
        assert until(lambda: receiver.contents)[0].endswith("from outside")

        secret = stack.cli("token", "create", "grafana").stdout.strip()
        reader = {"authorization": f"Bearer {secret}"}
        assert 'matins_live_roles{role="worker"} 1.0' in http.get("/metrics", headers=reader).text
        assert [(each["name"], each["scope"]) for each in stack.json("token", "list")] == [
            ("grafana", "read")
        ]
        stack.cli("token", "revoke", "grafana")
        assert http.get("/metrics", headers=reader).status_code == 401

        with http.stream("GET", "/api/v1/events", headers=owner):
            up.terminate()
            assert up.wait(30) == 0
    assert not re.search("matins_(token|trigger|session)_|Traceback", up.log.read_text())


def test_up_goes_on_when_the_port_is_taken(stack):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        stack.configure(web__port=taken.getsockname()[1])
        up = stack.up(web=True)
        until(lambda: "going on without the dashboard" in up.log.read_text())
    assert up.log.read_text().count("Set another port") == 1
    assert stack.finished(stack.client.add("in 100ms", command="true"))[0].state == "ok"


def test_without_the_store_it_is_alive_but_not_ready(stack, own_redis):
    stack.configure(redis_url=own_redis.url, web__token="swordfish")
    own_redis.kill()
    url = stack.url(stack.spawn(stack.program, "web"))
    with httpx2.Client(base_url=url, headers={"authorization": "Bearer swordfish"}, timeout=30) as http:
        paths = ("/healthz", "/readyz", "/api/v1/jobs", "/metrics", "/")
        assert [http.get(path).status_code for path in paths] == [200, 503, 503, 503, 503]
        assert str(own_redis.port) not in http.get("/readyz").text + http.post("/api/v1/jobs/x/trigger").text
        own_redis.start()
        until(lambda: {http.get(path).status_code for path in paths} == {200})
