"""Answers and replies in chats."""

import json
import re

import pytest
from pydantic import ValidationError

from matins.delivery.listening import slack
from matins.delivery.listening.platform import FIRST_REST, PlatformListening
from matins.store.chats import Sent
from tests.support.chats import STRANGER, SlackChat, TelegramChat
from tests.support.http_server import Response
from tests.support.platforms import PLATFORMS, Ntfy


class Room:
    def __init__(self, world, chat, model_server):
        self.world, self.chat, [self.platform] = world, chat, chat.listening
        chat.clock = lambda: world.now / 1000
        world.configure(platforms=chat.listening, agent=model_server.settings())
        self.listening = self.another_process()
        self.listening.hold()

    def another_process(self):
        services = self.world.services
        return PlatformListening(self.platform, services.store, services.settings, services.composer)

    def ask(self, target=None, **options):
        question = self.world.ask(self.world.add("@yearly", deliver=target or self.chat.target), **options)
        self.world.deliver()
        return question, self.chat.messages[-1]

    def run(self, **options):
        self.world.run(deliver=self.chat.target, **options)
        self.world.deliver()
        return self.chat.messages[-1]

    def hear(self):
        """Returns what is then said in the chat."""
        before = len(self.chat.shown)
        self.listening.poll()
        for _ in range(30 * (self.platform == "slack")):  # each poll reads one thread
            self.listening.poll()
        self.world.work()
        self.world.deliver()
        return self.chat.shown[before:]

    def answer_to(self, question):
        return self.world.client.answers.question(question.id).answer


@pytest.fixture(params=[TelegramChat, SlackChat])
def room(request, world, model_server, monkeypatch):
    monkeypatch.setattr(slack, "GAP", 0)
    with request.param() as chat:
        yield Room(world, chat, model_server)


telegram = pytest.mark.parametrize("room", [TelegramChat], indirect=True)
in_slack = pytest.mark.parametrize("room", [SlackChat], indirect=True)


def test_a_listed_persons_first_valid_reply_answers(room):
    question, message = room.ask(choices=["yes", "no"])
    room.chat.write("no", message, user=STRANGER)
    for text in ("perhaps", "Yes", "no"):
        room.chat.write(text, message)
    invalid, taken, late = room.hear()
    assert (room.answer_to(question), "choices: yes, no" in invalid) == ("yes", True)
    assert re.fullmatch(rf"It was answered 'yes' by {room.platform}:U?1001.*", taken)
    assert late.endswith(taken)
    assert room.hear() == []


def test_a_bare_ok_approves_nothing_and_is_told_how(room):
    room.run(approve="start")
    room.chat.write("ok")
    [said] = room.hear()
    assert ("reply to its message" in said, room.world.states()) == (True, ["waiting"])


@telegram
def test_other_talk_in_a_group_is_answered_once_at_most(room):
    room.chat.write("lunch?", chat=-5)
    assert room.hear() == []
    room.ask("telegram:-5")
    for text in ("lunch?", "at one", "yes"):
        room.chat.write(text, chat=-5)
    assert len(room.hear()) == 2


@telegram
def test_a_button_answers_and_a_stranger_is_told_that_it_does_not(room, code):
    message = room.run(**code.shell("echo 1 >> done"), approve="start")
    for label, user in (("reject", STRANGER), ("approve", 1001), ("reject", 1001)):
        room.chat.press(label, user, on=message)
    room.hear()
    assert code.done == ["1"]
    assert ["not in allowed_users" in each for each in room.chat.toasts] == [True, False, False]
    assert "approved by telegram:1001 (Ann)" in room.chat.toasts[2]
    assert set(room.chat.without_buttons) == {message["message_id"]}


def test_what_a_chat_cannot_show_whole_cannot_be_approved_in_it(room):
    message = room.run(command=f"echo {'x' * 5000}; rm -r /", approve="start")
    assert (len(room.chat.shown), "echo" in message["text"], "reply_markup" in message) == (1, False, False)
    assert "/answer/" in message["text"]
    room.chat.write("approve", message)
    assert ("Nothing was approved" in room.hear()[0], room.world.states()) == (True, ["waiting"])
    room.chat.write("reject too long", message)
    room.hear()
    assert room.world.states() == ["cancelled"]


def test_a_reply_to_a_result_goes_on_with_its_conversation_in_the_same_thread(room, model_server):
    result = room.run(prompt="Brief me")
    for number in ("second", "third"):
        model_server.reply = f"About the {number}."
        asked = room.chat.write(
            f"The {number} & more".replace("&", "&amp;" if "ts" in result else "&"), room.chat.messages[-1]
        )
        assert room.hear() == [model_server.reply]
    assert model_server.told.endswith(
        "Brief me\nAll quiet.\nThe second & more\nAbout the second.\nThe third & more"
    )
    last = room.chat.messages[-1]
    if room.platform == "slack":
        assert last["thread_ts"] == result["ts"]
    else:
        assert last["reply_parameters"]["message_id"] == asked["message_id"]


def test_a_replys_approval_and_failure_come_to_its_thread(room, model_server, code):
    result = room.run(
        prompt="Go", toolsets=["shell"], approve="shell", failure_target="local", workdir=code.folder
    )
    model_server.calls, model_server.reply = [("shell", {"command": "echo 1 >> done"})], "[FAILED] no luck"
    room.chat.write("Do it", result)
    assert "needs your approval" in room.hear()[0]
    room.chat.write("yes", room.chat.messages[-1])
    assert ("no luck" in room.hear()[1], code.done) == (True, ["1"])


@pytest.mark.parametrize("room", [SlackChat], indirect=True)
def test_with_two_questions_in_a_thread_nothing_is_guessed(room):
    thread = room.chat.write("Here, please")
    questions = [room.ask(f"slack:C0123:{thread['ts']}")[0] for _ in range(2)]
    room.chat.write("yes", thread)
    assert "Several questions" in room.hear()[0]
    assert list(map(room.answer_to, questions)) == [None, None]


def test_a_listener_that_dies_before_it_moves_its_cursor_repeats_nothing(room, model_server, monkeypatch):
    result, (_, message) = room.run(prompt="Go"), room.ask()
    room.chat.write("More", result)
    room.chat.write("blue", message)
    with monkeypatch.context() as patch:
        patch.setattr(room.world.store.chats, "advance", lambda *_: False)
        assert room.hear() == ["All quiet."]
    room.listening = room.another_process()
    room.world.advance("1m")
    [said] = room.hear()
    assert (said.startswith("It was answered 'blue'"), len(model_server.requests)) == (True, 2)


@telegram
def test_one_process_listens_at_a_time(room):
    other = room.another_process()
    other.poll()
    assert room.chat.polls == 0
    room.listening.stop()
    other.poll()
    assert room.chat.polls == 1


@telegram
def test_old_messages_are_not_taken_for_answers(room):
    question, message = room.ask()
    room.chat.write("yes", message, date=room.world.now // 1000 - 60)
    assert (room.hear(), room.answer_to(question)) == ([], None)


@telegram
def test_a_voice_message_is_not_met_with_silence(room):
    room.chat.write(None, room.ask()[1], voice={"duration": 1})
    assert room.hear() == ["Only text can be read here. Type it."]


@telegram
def test_another_program_on_the_same_bot_is_an_incident_and_is_not_fought(room):
    room.chat.taken = True
    assert [room.listening.poll() / FIRST_REST for _ in range(6)] == [1, 2, 4, 8, 12, 12]
    [incident], [letter] = room.world.client.incidents(), room.world.client.inbox()
    assert ("Hermes" in incident.error, "swordfish" in incident.error, letter.type) == (
        True,
        False,
        "listening.failed",
    )
    room.chat.taken = False
    room.hear()
    assert room.world.client.incidents()
    room.hear()
    assert room.world.client.incidents() == []


@pytest.mark.parametrize("room", [SlackChat], indirect=True)
def test_a_missing_scope_is_an_incident_and_a_rate_limit_is_waited_out(room):
    room.ask()
    room.chat.script = [*room.chat.failures["wait"], room.chat.failures["rejected"][2]]
    assert (room.listening.poll(), room.world.client.incidents()) == (7, [])
    room.listening.poll()
    assert "missing_scope" in room.world.client.incidents()[0].error


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"telegram": {"listen": True}}, "needs allowed_users"),
        ({"telegram": {"listen": True, "allowed_users": ["@ann"]}}, "not a user's id"),
        ({"slack": {"allowed_users": "ann"}}, "member ID"),
        ({"matrix": {"allowed_users": ["*"]}}, "@me:example.org"),
    ],
)
def test_listening_needs_people_by_their_ids(world, section, cause):
    with pytest.raises(ValidationError, match=cause):
        world.configure(platforms=section)


@pytest.mark.parametrize("kind", PLATFORMS)
def test_a_question_reaches_any_platform_as_one_message_with_its_link(world, kind):
    with kind() as platform:
        world.configure(platforms=platform.settings, web={"url": "https://m.example.org/"})
        question = world.ask(
            world.add(deliver=platform.target), "Tell @everyone *now*?", choices=["yes", "no"]
        )
        world.deliver()
    [text] = platform.shown
    assert re.search(rf"https://m.example.org/answer/{question.id}[0-9a-f]{{32}}\n", text)
    assert ("yes, no" in text, "Reply" in text, "only on" in text, platform.pings) == (True, False, False, [])


@pytest.mark.parametrize(
    ("listen", "choices", "actions"),
    [(True, "ab", "http http"), (True, "abcd", "view"), (False, "ab", "view")],
)
def test_ntfy_has_buttons_only_if_it_listens(world, listen, choices, actions):
    with Ntfy() as ntfy:
        world.configure(platforms={"ntfy": ntfy.settings["ntfy"] | {"listen": listen}})
        world.ask(world.add(deliver=ntfy.target), choices=list(choices))
        world.deliver()
    assert [each["action"] for each in json.loads(ntfy.requests[0].headers["x-actions"])] == actions.split()


def test_a_link_that_a_receiver_echoes_is_not_kept(world, receiver, capfd):
    receiver.answer = lambda request: Response(400, "bad " + request.json["data"]["question"]["url"][-56:])
    world.ask(world.add(deliver=receiver.target))
    world.deliver()
    world.beat()
    secret = receiver.requests[0].json["data"]["question"]["url"][-32:]
    assert [key.partition(":")[0] for key, value in world.dump().items() if secret in repr(value)] == [
        "question"
    ]
    assert secret not in "".join(capfd.readouterr())


def test_a_loopback_link_is_pointed_out(world, receiver):
    world.client.note_web_address("http://127.0.0.1:4321")
    assert (
        "127.0.0.1:4321, which opens only on this machine"
        in world.add(approve="start", deliver=receiver.target).notices[0]
    )
    world.client.note_web_address("http://10.0.0.5:8642")
    assert world.add(approve="start", deliver=receiver.target).notices == []


def shell_call(word):
    return ("shell", {"command": f"echo {word} >> done"})


@in_slack
def test_a_yes_does_not_approve_what_was_asked_after_it_was_written(room, model_server, code):
    world = room.world
    result = room.run(prompt="Go", toolsets=["shell"], approve="shell", workdir=code.folder)
    model_server.calls = [shell_call("seen"), shell_call("unseen")]
    room.chat.write("Do it", result)
    room.hear()
    room.chat.write("yes", result)
    world.client.approve(world.client.questions()[0].id)
    world.work()
    world.deliver()
    room.hear()
    assert (code.done, len(world.client.questions())) == (["seen"], 1)


@telegram
def test_talk_in_a_topic_is_no_reply(room, code):
    room.world.run(deliver="telegram:-1005:7", **code.shell("echo 1 >> done"), approve="start")
    room.world.deliver()
    room.chat.write("yes", {"message_id": 7}, chat=-1005, is_topic_message=True, message_thread_id=7)
    assert ("not taken as an answer" in room.hear()[0], code.done) == (True, [])


@in_slack
def test_a_thread_goes_on_after_a_reply_has_failed(room, model_server, code):
    result = room.run(prompt="Go", toolsets=["shell"], approve="shell", workdir=code.folder)
    model_server.calls, model_server.reply = [shell_call(1)], "[FAILED] no luck"
    for text in ("Do it", "yes"):
        room.chat.write(text, result)
        room.hear()
    model_server.reply = "That worked."
    room.chat.write("Try another way", result)
    assert room.hear() == ["That worked."]


@telegram
def test_a_reply_to_a_scripts_result_is_told_that_no_agent_is_there(room):
    room.chat.write("Tell me more", room.run(command="echo hi"))
    assert "no conversation" in room.hear()[0]


@in_slack
@pytest.mark.parametrize("error", ["missing_scope", "not_in_channel"])
def test_a_channel_that_cannot_be_read_is_told_once_and_stops_no_other(room, error, monkeypatch):
    world = room.world
    question, message = room.ask()
    world.store.chats.note_sent("slack", "D01", None, Sent(run_id="x", message_id="1.1", at=1), polled=True)
    room.chat.closed["D01"] = error
    room.hear()
    room.chat.write("fine", message)
    room.hear()
    [incident] = world.client.incidents()
    assert (room.answer_to(question), f"{error} in D01" in incident.error) == ("fine", True)
    assert sum("cannot be read" in each for each in room.chat.shown) == 1
