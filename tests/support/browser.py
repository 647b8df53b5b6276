from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from tests.support.programs import find_chromium

# So that the browser speaks to nothing but the page.
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def chromium():
    program = find_chromium()
    assert program, "Chromium is missing. Install it with `make programs`."
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program, args=_OFFLINE)) as browser,
    ):
        yield browser
