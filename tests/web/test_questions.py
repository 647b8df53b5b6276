"""Answering through the API, the dashboard and a link."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

HTML = {"accept": "text/html"}


@pytest.fixture
def link(site, world, receiver):
    world.client.note_web_address(site.url)
    world.ask(world.add("@yearly", deliver=receiver.target), "<b>Send</b>?", choices=["yes", "no"])
    world.deliver()
    return receiver.requests[0].json["data"]["question"]["url"]


def test_a_webhook_is_answered_by_a_post_to_its_url(site, world, receiver, link):
    event, [question] = receiver.requests[0].json, world.client.questions()
    sent = event["data"]["question"]
    assert (event["type"], sent["id"], sent["text"], sent["choices"]) == (
        "run.question",
        question.id,
        question.text,
        ["yes", "no"],
    )
    statuses = [
        site.stranger.post(link, data=data)
        for data in ({}, {"answer": "x"}, {"answer": "no"}, {"answer": "yes"})
    ]
    assert [each.status_code for each in statuses] == [400, 400, 200, 409]
    assert "answered 'no' through its link" in statuses[3].json()["error"]


def test_opening_a_link_changes_nothing(site, world, link):
    before = world.dump()
    for method in ("GET", "HEAD"):
        assert site.stranger.request(method, f"{link}?answer=yes").status_code == 200
    assert (world.dump(), "&lt;b&gt;Send" in site.stranger.get(link).text) == (before, True)


def test_a_used_link_says_who_answered_and_what(site, world, link):
    site.admin.post(f"/api/v1/questions/{world.client.questions()[0].id}/reject")
    for page in (site.stranger.get(link), site.stranger.post(link, data={"answer": "yes"}, headers=HTML)):
        assert ("answered &#39;no&#39; by token" in page.text, "<button" in page.text) == (True, False)


def test_of_answers_at_once_one_wins(site, world, link):
    with ThreadPoolExecutor(8) as pool:
        replies = list(
            pool.map(lambda each: site.http().post(link, data={"answer": each}), ["yes", "no"] * 4)
        )
    [winner] = [each.json()["answer"] for each in replies if each.status_code == 200]
    assert world.client.questions(all=True)[0].answer == winner


def test_a_link_serves_one_question_and_guessing_is_slowed(site, world, link):
    other = world.ask()
    wrong = [link[:-48] + other.id + link[-32:], link[:-32], link + "0", link[:-48] + "%00é"] * 6
    assert [site.stranger.post(each, data={"answer": "yes"}).status_code for each in wrong] == [404] * 20 + [
        429
    ] * 4
    assert (len(world.client.questions()), site.stranger.get(link).status_code) == (2, 200)


def test_no_page_or_route_shows_a_link(site, world, link):
    [question], [entry] = world.client.questions(), world.entries()
    paths = [
        "questions",
        f"questions/{question.id}",
        f"runs/{question.run_id}/steps",
        f"deliveries/{entry.id}",
        "inbox",
    ]
    pages = [site.admin.get(f"/api/v1/{path}") for path in paths]
    pages += [site.browser().get(path) for path in ("/", "/questions", f"/runs/{question.run_id}")]
    assert [(each.status_code, link[-32:] in each.text) for each in pages] == [(200, False)] * 8


def test_the_api_lists_and_answers(site, world):
    question = world.ask()
    path, key = f"/api/v1/questions/{question.id}", {"idempotency-key": "k"}
    assert [each["id"] for each in site.scoped("read").get("/api/v1/questions").json()] == [question.id]
    assert "no question of yes or no" in site.admin.post(f"{path}/approve").json()["error"]
    replies = [
        site.admin.post(f"{path}/answer", json={"answer": "blue"}, headers=each) for each in (key, key, {})
    ]
    assert [each.status_code for each in replies] == [200, 200, 409]
    assert site.admin.get("/api/v1/questions").json() == []
    assert site.admin.get("/api/v1/questions?all=true").json()[0]["answer"] == "blue"


def test_open_questions_come_first_on_the_overview(site, world):
    world.result(world.add(), state="error", error="broken")
    question = world.ask(choices=["yes", "no"])
    page = site.browser().get("/").text
    assert page.index("Send them?") < page.index("failing job") < page.index("Open incidents")
    assert 'name="answer"' not in site.browser(site.access.create("viewer", "schedule")[1]).get("/").text
    answered = site.browser().post(f"/questions/{question.id}/answer", data={"answer": "no", "back": "/"})
    assert "It was answered" in answered.text


def test_an_agent_is_replied_to_on_its_page_and_through_the_api(serve, world, model_server):
    site = serve(agent=model_server.settings())
    run, _ = world.run(prompt="Go")
    action = re.search(r'action="([^"]*/reply)"', site.browser().get(f"/runs/{run.id}").text)[1]
    assert "Reply to" in site.browser().post(action, data={"text": "More", "key": "k"}).text
    assert site.admin.post(f"/api/v1/runs/{run.id}/reply", json={"text": "And?"}).json()["reply_to"] == run.id
    world.work()
    assert world.states() == ["ok"] * 3
