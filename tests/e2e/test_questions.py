"""Questions through real processes."""

import json
import re

from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.chats import ANN, TelegramChat
from tests.support.platforms import TOKEN
from tests.support.waiting import until


def test_from_the_terminal(stack):
    stack.up()
    stack.cli("add", "@yearly", "--name", "mail", "--approve", "start", "--command", 'matins ask "To whom?"')
    waiting = stack.spawn(stack.program, "run", "mail", "--wait")
    id = until(lambda: re.search(r"matins approve (\w+)", waiting.log.read_text()))[1]
    assert 'matins ask "To whom?"' in stack.cli("questions").stdout
    assert "waits for an answer" in stack.cli("runs").stdout
    assert "waits for an answer" in stack.cli("list").stdout
    behind = stack.cli("run", "mail", "--json")
    assert "It starts once the run before it has ended." in behind.stderr
    stack.client.cancel(json.loads(behind.stdout)["id"])
    stack.cli("approve", id)
    assert "It was approved by" in stack.cli("reject", id, "too", "late", code=1).stderr
    [question] = until(lambda: stack.json("questions", "mail"))
    stack.cli("answer", question["id"], "all", "of", "us")
    assert (waiting.wait(60), "all of us" in waiting.log.read_text()) == (0, True)
    assert len(stack.json("questions", "--all")) == 2


def test_a_link_on_a_phone(stack, receiver, model_server, tmp_path):
    stack.configure(**{f"agent__{name}": value for name, value in model_server.settings().items()})
    up = stack.up(web=True)
    until(lambda: stack.client.lookup.open().fleet.web_address())
    model_server.calls = [("shell", {"command": f"echo {number} >> done # {'x' * 300}"}) for number in (1, 2)]
    job = stack.client.add(
        "@yearly", prompt="Go", toolsets="shell", approve="shell", deliver=receiver.target, workdir=tmp_path
    )
    stack.client.run(job)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True)
        page.goto(until(lambda: receiver.requests, 60)[0].json["data"]["question"]["url"])
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_label("Why you reject it").fill("Not that one")
        page.keyboard.press("Enter")
        expect(page.locator("main").get_by_role("status")).to_contain_text("It was rejected through its link")
        page.goto(link := until(lambda: receiver.requests[1:], 60)[0].json["data"]["question"]["url"])
        assert page.get_by_role("button", name="Approve").bounding_box()["height"] >= 44
        page.get_by_role("button", name="Approve").tap()
        expect(page.locator("main").get_by_role("status")).to_contain_text("It was approved")
    assert (stack.finished(job)[0].state, (tmp_path / "done").read_text()) == ("ok", "2\n")
    assert ("Not that one" in model_server.told, link[-32:] in up.log.read_text() + model_server.told) == (
        True,
        False,
    )


def test_an_answer_that_is_given_while_the_listener_is_dead_is_taken_once(stack):
    with TelegramChat(long_polls=True) as chat:
        telegram = {"token": TOKEN, "api_url": chat.url, "listen": True, "allowed_users": ANN}
        stack.configure(**{f"platforms__telegram__{name}": value for name, value in telegram.items()})
        *_, sender = stack.start("beat", "worker", "deliver")
        job = stack.client.add(
            "@yearly", command="matins ask Go? --choice yes --choice no", deliver=chat.target
        )
        stack.client.run(job)
        until(lambda: chat.polls and stack.client.deliveries(state="delivered"))
        sender.kill()
        chat.write("yes", chat.messages[0])
        stack.start("deliver", "deliver")
        until(lambda: len(stack.client.deliveries(state="delivered")) == 3 and not chat.updates)
        assert (sum("It was answered" in each for each in chat.shown), stack.client.incidents()) == (1, [])
        assert stack.client.output(stack.finished(job)[0].id).output == "yes\n"
