"""In real Chromium, against real processes."""

import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.waiting import until


@pytest.fixture
def page(stack):
    up = stack.up(web=True)
    with chromium() as browser:
        page, complaints = browser.new_page(), []
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "request", lambda request: request.url.startswith(stack.url(up)) or complaints.append(request.url)
        )
        expect.set_options(timeout=30_000)
        page.goto(until(lambda: re.search(r"Dashboard: (\S+)", up.log.read_text()))[1])
        yield page
        assert complaints == []


def test_from_an_empty_page_to_a_replayed_result_by_keyboard(page, stack, tmp_path, receiver):
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    page.get_by_role("link", name="New job").press("Enter")
    page.get_by_label("Name", exact=True).fill("<i>disk</i>")
    page.keyboard.press("Tab")
    page.keyboard.type("30 8 * *")
    expect(page.locator("#preview")).to_contain_text("has five fields")
    page.keyboard.type(" 1-5")
    expect(page.locator("#preview")).to_contain_text("At 08:30 on Monday through Friday")
    for key in ("Tab", "Tab", "ArrowRight", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_label("Prompt", exact=True)).to_be_hidden()
    page.keyboard.type(
        f"echo '<script>alert(1)</script>'; until [ -e {tmp_path}/go ]; do sleep 0.1; done; echo done"
    )
    page.keyboard.press("Tab")
    page.keyboard.type(receiver.target)
    page.get_by_role("button", name="Create job").press("Enter")
    expect(page.locator("h1")).to_contain_text("<i>disk</i>")

    receiver.script = [410]
    page.get_by_role("button", name="Run now").press("Enter")
    expect(page.locator("#output")).to_have_text("<script>alert(1)</script>")
    page.locator("#output").focus()
    (tmp_path / "go").touch()
    expect(page.locator("#output")).to_contain_text("done")
    expect(page.locator("#output")).to_be_focused()
    expect(page.locator(".ladder")).to_contain_text("HTTP 410")
    page.get_by_role("button", name="Replay").press("Enter")
    expect(page.locator(".rows .badge")).to_have_text("delivered")
    assert len(receiver.requests) == 2


@pytest.mark.parametrize("fault", ["the store is down", "the web role hangs"])
def test_a_page_left_open_stops_saying_that_all_is_well_and_recovers(stack, own_redis, fault):
    stack.configure(redis_url=own_redis.url)
    up = stack.up(web=True)
    with chromium() as browser:
        page = browser.new_page()
        expect.set_options(timeout=60_000)
        page.goto(until(lambda: re.search(r"Dashboard: (\S+)", up.log.read_text()))[1])
        expect(page.locator("h1")).to_have_text("All is well")
        if fault == "the store is down":
            own_redis.kill()
            recover = own_redis.start
        else:
            [web] = [
                each
                for each in psutil.Process(up.pid).children()
                if "web" in [*each.name().split(), *each.cmdline()]
            ]
            web.suspend()
            recover = web.resume
        try:
            expect(page.locator("h1")).to_have_text("Matins does not answer")
            assert "well" not in page.title()
        finally:
            recover()
        expect(page.locator("h1")).to_have_text("All is well")
