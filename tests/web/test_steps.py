"""Steps and `retry`, over the API and on a run's page."""

import pytest


@pytest.fixture
def failed(site, world, code):
    script = "matins step '<b>fetch' -- echo rows; matins step send -- test -e mended"
    return world.run(schedule="manual", **code.shell(script))[0]


def test_the_api(site, world, code, failed):
    steps = site.scoped("read").get(f"/api/v1/runs/{failed.id}/steps").json()
    assert [(each["name"], each["state"], each["value"]) for each in steps] == [
        ("<b>fetch", "ok", "rows\n"),
        ("send", "error", None),
    ]
    first, second = (
        site.admin.post(f"/api/v1/runs/{failed.id}/retry", headers={"idempotency-key": "k"}).json()
        for _ in "12"
    )
    assert (first["id"], first["retry_of"]) == (second["id"], failed.id)
    assert site.admin.post(f"/api/v1/runs/{failed.id}/retry?from=nope").status_code == 404


def test_the_page(site, world, failed):
    browser = site.browser()
    page = browser.get(f"/runs/{failed.id}").text
    assert all(text in page for text in ("&lt;b&gt;fetch", "It exited with code 1.", "Retry from here"))
    page = browser.post(f"/runs/{failed.id}/retry", data={"from": "<b>fetch"}).text
    assert ("Retry of" in page, "fetch" in page.partition('id="steps"')[2]) == (True, False)
