"""Watching with no model."""

import pytest

from matins import InputError
from tests.support.http_server import LoopbackServer, Response

PAGE = """<html><head><script>token = "{token}"</script><meta name="csrf" content="{token}"></head>
<body><p>Visits: {visits}</p>
<main data-token="{token}"><h1>Kettle</h1><p class="price">€ <b>{price}</b></p></main></body>"""


class Shop(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.show()

    def show(self, token="a", visits=1, price=30):
        body = PAGE.format(token=token, visits=visits, price=price)
        self.page = Response(200, body, {"content-type": "text/html; charset=utf-8"})

    def answer(self, request):
        return self.page


@pytest.fixture
def shop():
    with Shop() as server:
        yield server


@pytest.fixture
def look(world, receiver):
    """What one more run sends, if anything."""

    def run(job):
        before = len(receiver.contents)
        world.run(job)
        world.deliver()
        return "".join(receiver.contents[before:])

    return run


@pytest.fixture
def watch(world, shop, receiver):
    return lambda **more: world.add(
        monitor_url=shop.url, deliver=receiver.target, wrap_response=False, **more
    )


def test_the_first_look_says_so_once_and_then_only_changed_text_is_sent(shop, watch, look):
    job = watch()
    assert look(job).startswith(f"Now watching {shop.url}\n")
    shop.show(token="b")
    assert look(job) == ""
    shop.show(price=25)
    assert ("-€ 30\n+€ 25" in (sent := look(job)), "<" in sent, look(job)) == (True, False, "")


def test_a_selector_narrows_it(shop, watch, look):
    assert look(job := watch(select=".price")).endswith("\n€ 30")
    shop.show(visits=2)
    assert look(job) == ""


def test_a_selector_that_matches_nothing_fails_and_keeps_the_baseline(shop, watch, look):
    look(job := watch(select=".price"))
    shop.page = Response(200, "<p>Rebuilt</p>", {"content-type": "text/html"})
    assert "Nothing on the page matches '.price'" in look(job)
    shop.show(price=25)
    assert "-€ 30\n+€ 25" in look(job)


def test_another_selector_is_a_new_baseline(world, watch, look):
    look(job := watch(select=".price"))
    world.client.edit(job.id, select="h1")
    assert look(job).startswith("Now watching")


@pytest.mark.parametrize("path", ["items[0].price", "$.items[0].price", ".items[0].price"])
def test_a_path_picks_out_of_json(shop, watch, look, path):
    job, sent = watch(json_path=path), []
    for price, served_at in ((30, 1), (30, 2), (25, 3)):
        shop.page = Response(200, {"items": [{"price": price}], "at": served_at})
        sent.append(look(job))
    assert (sent[1], sent[2].endswith("-30\n+25")) == ("", True)
    shop.page = Response(200, {"items": []})
    assert "has nothing at" in look(job)


def test_a_key_that_no_item_has_is_a_failure_and_no_items_are_none(shop, watch, look):
    shop.page = Response(200, {"items": [{"price": 3}]})
    assert "has nothing at" in look(job := watch(json_path="items[*].prise"))
    shop.page = Response(200, {"items": []})
    assert look(job).endswith("[]")


@pytest.mark.parametrize(
    "options", [{"select": "p["}, {"json_path": "a[["}, {"select": "p", "json_path": "a"}]
)
def test_what_cannot_select_is_refused(watch, options):
    with pytest.raises(InputError):
        watch(**options)


def test_headers_go_to_the_page_and_nowhere_else(world, shop, watch, look):
    job = watch(monitor_headers={"X-Api-Key": "swordfish-1234"})
    with Shop() as elsewhere:
        shop.script = [Response(302, "", {"location": elsewhere.url})]
        look(job)
    assert [each.requests[0].headers.get("x-api-key") for each in (shop, elsewhere)] == [
        "swordfish-1234",
        None,
    ]
    assert "swordfish" not in world.client.job(job.id).model_dump_json()


def test_any_action_can_be_sent_only_when_it_changes(world, code, receiver, look):
    job = world.add(
        **code.shell("cat now"), only_on_change=True, deliver=receiver.target, wrap_response=False
    )
    sent = []
    for now in ("a", "a", "b", "", "b", "b"):
        (code.folder / "now").write_text(now)
        sent.append(look(job))
    assert sent == ["a", "", "b", "", "b", ""]


def test_a_changed_file_is_a_change(world, code):
    job = world.add(**code.shell('cp now "$MATINS_FILES"; echo Same'), only_on_change=True)
    silent = []
    for now in "aab":
        (code.folder / "now").write_text(now)
        silent.append(world.run(job)[0].silent)
    assert silent == [False, True, False]
