"""The delivery headers, on every route that makes a job, through to a real send."""

from types import SimpleNamespace

import pytest

from tests.support.platforms import TOKEN, Telegram

JOB = {"name": "brief", "schedule": "every 5m", "prompt": "Hello", "deliver": "origin"}


@pytest.fixture
def telegram():
    with Telegram() as server:
        yield server


@pytest.fixture(params=["/api/v1/jobs", "/api/jobs", "/jobs/new"])
def add(request, serve, telegram):
    site = serve(platforms={"telegram": {"token": TOKEN, "api_url": telegram.url, "home": "777"}})
    http, kind = site.scoped("schedule"), "data" if request.param == "/jobs/new" else "json"

    def post(maker="Matins", **parts):
        headers = {f"X-{maker}-Delivery-{name.replace('_', '-')}": value for name, value in parts.items()}
        return http.post(
            request.param,
            headers=headers | {"X-Hermes-Session-Id": "555"},
            follow_redirects=True,
            **{kind: JOB},
        )

    return post


def sent_to(world, telegram):
    world.result(world.client.jobs()[-1])
    world.deliver()
    assert world.entries()[-1].state == "delivered"
    body = telegram.requests[-1].json
    return str(body["chat_id"]), body.get("message_thread_id")


def test_the_result_goes_to_the_chat_that_the_bridge_fronts(add, world, telegram):
    for maker, chat in (("Matins", "-100123"), ("Hermes", "456")):
        assert add(maker, platform="Telegram", chat_id=chat, thread_id="42").is_success
        assert sent_to(world, telegram) == (chat, 42)


def test_a_platform_alone_or_no_header_means_home_and_says_so(add, world, telegram, monkeypatch):
    monkeypatch.setenv("MATINS_ORIGIN_PLATFORM", "telegram")  # the server's own, which is no caller's
    monkeypatch.setenv("MATINS_ORIGIN_CHAT_ID", "555")
    for parts in ({"platform": "telegram"}, {}):
        assert "home channel" in add(**parts).text
        assert sent_to(world, telegram) == ("777", None)


def test_what_is_no_destination_is_refused(add, world):
    for parts, header in [
        ({"platform": "api_server", "chat_id": "s1"}, "Platform"),
        ({"platform": "webhook", "chat_id": "http://127.0.0.1:9"}, "Platform"),
        ({"chat_id": "555"}, "Platform"),
        ({"platform": "telegram", "thread_id": "42"}, "Chat-Id"),
        ({"platform": "telegram", "chat_id": "sess-1"}, "Chat-Id"),
        ({"platform": "telegram", "chat_id": "555:42"}, "Chat-Id"),
        ({"platform": "telegram", "chat_id": "555", "thread_id": "1700000000.000100"}, "Thread-Id"),
    ]:
        response = add(**parts)
        assert response.status_code == 400
        assert "<form" in response.text or response.json()["field"] == f"X-Matins-Delivery-{header}"
    assert world.client.jobs() == []


def test_a_url_is_no_chat_on_any_platform(add, world, receiver):
    adapters = world.services.adapters
    adapters._plugins = {
        "pager": SimpleNamespace(name="pager", load=lambda: type("Pager", (), {"send": print}))
    }
    url, schemeless = receiver.url, receiver.url.removeprefix("http:")
    for platform in adapters.names():
        for maker, ids in [
            ("Matins", {"chat_id": url}),
            ("Hermes", {"chat_id": url.upper()}),
            ("Matins", {"chat_id": "webhook", "thread_id": url}),
            ("Matins", {"chat_id": "http", "thread_id": schemeless}),
        ]:
            refused = 400 if platform in ("webhook", "apprise") else 403
            assert add(maker, platform=platform, **ids).status_code == refused, (platform, ids)
    assert world.client.jobs() == []


def test_an_admin_may_name_one(site, receiver):
    headers = {"X-Matins-Delivery-Platform": "slack", "X-Matins-Delivery-Chat-Id": receiver.url}
    assert (
        site.admin.post("/api/v1/jobs", json=JOB, headers=headers).json()["origin"]["chat_id"] == receiver.url
    )
