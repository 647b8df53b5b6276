"""Reads the dashboard's pages, and sends their forms as a browser with no JavaScript would."""

from bs4 import BeautifulSoup


def read(response):
    return BeautifulSoup(response.text, "html.parser")


def texts(response, selector, raw=False):
    return [each.text if raw else " ".join(each.text.split()) for each in read(response).select(selector)]


def filled(page):
    """What a browser would send for the editor as it stands."""
    values = {
        each["name"]: each.get("value", "")
        for each in page.select("#editor input:not([type=radio]), #editor input[checked]")
    }
    values |= {
        each["name"]: each.text.removeprefix("\n").replace("\n", "\r\n") for each in page.select("textarea")
    }
    return values | {
        each["name"]: "".join(o.text for o in each.select("[selected]")) for each in page.select("select")
    }


def press(browser, page, label, status=200, /, **typed):
    button = page.find("button", string=label)
    form = button.find_parent("form")
    values = {each["name"]: each.get("value", "") for each in form.select("input:not([type=checkbox])")}
    response = browser.post(button.get("formaction", form["action"]), data=values | typed)
    assert response.status_code == status
    return read(response)
