"""In real Chromium, against the web app alone: how pages look, and how they keep fresh."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from matins.core.model.run import Session, TranscriptItem
from tests.support.browser import chromium
from tests.support.site import OWNER

pytestmark = pytest.mark.slow

_PHONE = {"width": 360, "height": 740}
# Only these depend on the theme or the width.
_LOOKS = {"runOnly": ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(site, browser):
    with browser.new_page(base_url=site.url) as page:
        errors = []
        page.on("pageerror", errors.append)
        expect.set_options(timeout=30_000)
        page.goto(f"/login?code={site.access.new_link_code()}")
        yield page
        assert errors == []


def violations(page, options):
    return page.evaluate(
        """async options => (await axe.run({...options, preload: false, resultTypes: ["violations"]})).violations
            .map(({id, nodes}) => [id, nodes[0].html, nodes[0].failureSummary])""",
        options,
    )


@pytest.mark.parametrize("half", [0, 1])  # so that two workers can share them
def test_every_page_passes_axe_in_light_and_dark_and_fits_a_phone(page, world, half):
    world.client.set_group("g" * 100, concurrency=1, rate="5/s")
    options = {"tags": ["t" * 40], "tenant": "acme", "priority": "high", "deliver": ["ops", "origin"]}
    job = world.add("daily", name="x" * 200, command="y" * 500, **options)
    world.tick("1d")
    session = Session(transcript=[TranscriptItem(role="reply", text="Hello")])
    claimed = world.claim()
    world.finish(claimed, "error", "z" * 2000, error="e" * 300, session=session)
    world.attempts("permanent")
    world.client.pause(world.add(None, name="follower " * 9, after=job.id, tenant="acme").id, until="1h")
    question = world.ask(choices=["yes", "no"])
    paths = [
        "",
        "jobs?tenant=acme",
        f"jobs/{job.id}",
        "runs",
        f"runs/{claimed.run.id}",
        f"runs/{question.run_id}",
    ]
    paths += [
        "incidents",
        "questions",
        "deliveries",
        "inbox",
        "stats",
        "limits",
        "limits/edit?kind=tenant&name=acme",
    ]
    paths += ["audit", "workers", "login", "runs/none", "jobs/new"]
    page.add_init_script(Axe().axe_script)
    found = {}
    for path in paths[half::2]:
        page.goto(f"/{path}")
        if path == "jobs/new":
            page.get_by_role("button", name="Create job").click()
            expect(page.get_by_label("Schedule", exact=True)).to_be_focused()
            expect(page.locator("#schedule-error")).to_be_in_viewport()
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        page.emulate_media(color_scheme="light")
        page.set_viewport_size({"width": 1280, "height": 800})
        found[path] = violations(page, {})
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size(_PHONE)
        found[path] += violations(page, _LOOKS)
        found[path] += page.evaluate(
            """[...document.querySelectorAll("main, main :not(svg *, pre *, .unseen)")]
                .filter(each => each.getBoundingClientRect().right > innerWidth)
                .slice(0, 1).map(each => each.outerHTML.slice(0, 200))"""
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= _PHONE["width"], path
    assert {path: each for path, each in found.items() if each} == {}
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 16, 22)")


def refresh(page):
    """As when the tab comes into view again. Returns once the page's content has been replaced."""
    page.evaluate("window.old = document.querySelector('h1')")
    page.wait_for_function(
        "() => document.dispatchEvent(new Event('visibilitychange')) && !old.isConnected", polling=100
    )


def test_a_refresh_keeps_what_is_typed_and_ticked_and_jobs_are_paused_by_keyboard(page, world):
    for name in "abc":
        world.add(name=name)
    page.goto("/jobs")
    page.keyboard.press("/")
    page.keyboard.type("half/a word")
    page.get_by_label("Tick every job").press("Space")
    page.get_by_label("Tick c").press("Space")
    refresh(page)
    expect(page.get_by_label("Search jobs")).to_have_value("half/a word")
    expect(page.get_by_label("Tick c")).to_be_focused()
    page.get_by_role("button", name="Pause ticked").press("Enter")
    expect(page.locator("#said")).to_have_text("2 jobs were paused.")
    world.client.resume("a")
    refresh(page)
    assert page.locator("#said").count() == 0


def test_live_output_follows_its_end_and_says_when_it_is_held(page, world):
    run = world.client.run(world.add())
    lease, lines = world.claim().lease, b"line\n" * 200
    world.store.runs.append_output(lease, [(0, lines)], [])
    page.goto(f"/runs/{run.id}")
    output, at_end = (
        page.locator("#output"),
        "each => each.scrollTop + each.clientHeight >= each.scrollHeight - 2",
    )
    assert output.evaluate(at_end)
    output.select_text()
    expect(page.locator("#held")).to_have_text("Updates are paused while text is selected")
    world.store.runs.append_output(lease, [(len(lines), lines + b"last")], [])
    output.evaluate("each => { getSelection().removeAllRanges(); each.scrollTop = 1e8 }")
    expect(output).to_contain_text("last")
    assert (output.evaluate(at_end), page.locator("#held").text_content()) == (True, "")


def test_the_inbox_and_a_dead_delivery_keep_fresh(page, world):
    page.goto("/inbox")
    run = world.result(world.add(deliver=["ops", "origin"]), "News")
    refresh(page)
    expect(page.locator("pre")).to_contain_text("News")
    world.attempts("permanent")
    page.goto(f"/runs/{run.id}")
    world.client.redeliver_dead()
    refresh(page)
    expect(page.get_by_role("button", name="Replay")).to_have_count(0)


def test_a_search_by_text_looks_further_by_itself(page, world):
    old, other = world.result(world.add(name="old"), "A needle"), world.add()
    for _ in range(250):
        world.client.run(other)
    page.goto("/runs?grep=needle")
    expect(page.locator("tbody .name")).to_have_attribute("href", f"/runs/{old.id}")
    expect(page.locator("[rel=next]")).to_have_count(0)


def test_typing_on_after_the_session_has_ended_loses_nothing(page, world):
    page.goto("/jobs/new")
    page.get_by_label("Prompt", exact=True).fill("A long prompt")
    page.context.clear_cookies()
    with page.expect_response("**/preview?*"):
        page.get_by_label("Schedule", exact=True).fill("daily")
    page.get_by_role("button", name="Create job").click()
    page.get_by_label("Token").fill(OWNER)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Send it now").click()
    expect(page.locator("#said")).to_contain_text("Saved.")
    assert [job.prompt for job in world.client.jobs()] == ["A long prompt"]
