"""What only one platform does."""

import pytest
from aiosmtpd.smtp import AuthResult

from matins import InputError
from matins.core.model.entry import Pace
from matins.core.settings import load_settings
from tests.support.http_server import Response
from tests.support.platforms import Discord, DiscordWebhook, Ntfy, Slack, Smtp, Telegram


def test_a_migrated_group_is_followed_and_remembered(world):
    with Telegram() as telegram:
        world.configure(platforms=telegram.settings)
        job = world.add("@yearly", deliver="telegram:-1")
        world.result(job)
        world.result(job)
        world.deliver()
        assert [request.json["chat_id"] for request in telegram.requests] == ["-1", "-1001", "-1001"]


def test_a_group_gets_at_most_one_message_a_second_and_20_a_minute_and_waiting_is_no_attempt(world):
    times = []
    with Telegram() as telegram:
        world.configure(platforms=telegram.settings)
        telegram.show = lambda *_: times.append(world.now)
        for number in range(25):
            world.result(world.add("@yearly", deliver=f"telegram:-100:{number + 100}"))
        world.deliver()
    assert len(times) == 25
    assert min(later - earlier for earlier, later in zip(times, times[1:], strict=False)) >= 1000  # noqa: RUF007
    assert min(later - earlier for earlier, later in zip(times, times[20:], strict=False)) > 60_000
    assert {len(entry.attempts) for entry in world.entries()} == {1}


def test_a_pace_is_shared_and_a_refusal_counts_against_no_limit(world):
    bot, chat = Pace("bot", 1000, burst=2), Pace("chat", 5000)
    take = world.store.pacing.take
    assert [take([bot, chat]), take([bot, chat]), take([bot]), take([bot])] == [0, 5000, 0, 1000]


def test_discords_global_limit_holds_every_channel(world):
    with Discord() as discord:
        world.configure(platforms=discord.settings)
        discord.script = [Response(429, {"retry_after": 600, "global": True})]
        world.result(world.add("@yearly", deliver=["discord:1", "discord:2"]))
        world.deliver()
        assert len(discord.requests) == 1


def test_a_mail_has_html_and_keeps_its_message_id_across_retries(world):
    with Smtp() as smtp:
        world.configure(platforms=smtp.settings)
        smtp.script = ["451 Later"]
        world.result(
            world.add("@yearly", name="Grüße", deliver=smtp.target), "| a |\n|-|\n| **b** |", markdown=True
        )
        world.deliver()
        world.tick("2m")
        world.deliver()
    first, second = smtp.requests
    assert first["Message-ID"] == second["Message-ID"] == f"<{world.entries()[0].id}@example.org>"
    assert second["Subject"] == "Grüße"
    assert "<td><strong>b</strong></td>" in second.get_body(["html"]).get_content()


def test_apprise_sends_and_can_only_call_a_failure_transient(world, receiver):
    world.configure(platforms={"apprise": {"phone": receiver.url.replace("http://", "json://me:swordfish@")}})
    receiver.script = [404]
    world.result(world.add("@yearly", deliver="apprise:Phone"), "hello @everyone")
    world.deliver()
    world.tick("2m")
    world.deliver()
    [entry] = world.entries()
    assert [attempt.outcome for attempt in entry.attempts] == ["transient", "sent"]
    assert receiver.requests[-1].json["message"].endswith("hello @\u200beveryone")
    with pytest.raises(InputError, match=r"platforms\.apprise"):
        world.add(deliver="apprise:pager")


def test_the_usual_variables_serve_where_the_file_is_silent(tmp_path, monkeypatch):
    (tmp_path / "matins.toml").write_text("[platforms.telegram]\nhome = -100123")
    variables = {
        "MATINS_CONFIG": tmp_path / "matins.toml",
        "TELEGRAM_BOT_TOKEN": "1:abc\n",
        "TELEGRAM_HOME_CHANNEL": 5,
    }
    variables |= {
        "EMAIL_SMTP_HOST": "mail.example.org",
        "EMAIL_ADDRESS": "me@example.org",
        "EMAIL_PASSWORD": "p/w",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    platforms = load_settings().platforms
    assert (platforms.telegram.token.get_secret_value(), platforms.telegram.home) == ("1:abc", "-100123")
    assert platforms.email.url.get_secret_value() == "smtp://me%40example.org:p%2Fw@mail.example.org:587"
    monkeypatch.setenv("MATRIX_HOMESERVER", "example.org")
    with pytest.raises(InputError, match="MATRIX_HOMESERVER: it is not a URL"):
        load_settings()


@pytest.mark.parametrize("address", ["=?utf-8?q?x?=@example.org", "me@example.org:<=?utf-8?q?=0D=0AX:_1?=>"])
def test_an_address_cannot_hide_a_header_in_an_encoded_word(world, address):
    with pytest.raises(InputError, match="is not a target"):
        world.add(deliver=f"email:{address}")


def test_a_long_message_id_still_threads(world):
    parent = f"<{'A' * 100}@example.org>"
    with Smtp() as smtp:
        world.configure(platforms=smtp.settings)
        world.client.send(f"{smtp.target}:{parent}", "hello")
    assert dict(smtp.requests[0].raw_items())["In-Reply-To"].strip() == parent


def test_a_standing_notice_quotes_each_thread_only_its_own(world):
    with Telegram() as telegram:
        world.configure(platforms=telegram.settings)
        for thread in (11, 12):
            world.result(world.add("@yearly", deliver=f"telegram:5:{thread}", ladder=[]), f"secret{thread}")
        world.attempts("transient")
        world.tick("1h")
        world.deliver()
    assert [("secret11" in text, "secret12" in text) for text in telegram.shown] == [
        (True, False),
        (False, True),
    ]
    assert telegram.threads == [11, 12]


def deliver(world, target, output="done", **details):
    world.result(world.add("@yearly", name="report", deliver=target), output, **details)
    world.deliver()
    return world.entries()[-1]


def test_telegrams_general_topic_is_no_thread(world):
    with Telegram() as telegram:
        world.configure(platforms=telegram.settings)
        deliver(world, "telegram:-100:1")
    assert (telegram.threads, len(telegram.requests)) == ([None], 1)


@pytest.mark.parametrize(("word", "markdown"), [("@someone", False), ("@someone", True), ("**a**", True)])
def test_no_telegram_message_has_over_100_entities(world, word, markdown):
    with Telegram() as telegram:
        world.configure(platforms=telegram.settings)
        deliver(world, telegram.target, f"{word} " * 250, markdown=markdown)
    assert (len(telegram.shown), len(telegram.requests), telegram.pings) == (3, 3, [])
    assert " ".join(telegram.shown).split().count(word.strip("*")) == 250


@pytest.mark.parametrize("chat", ["#ops", "U0123"])
def test_slack_uploads_by_the_channels_id(world, chat):
    with Slack() as slack:
        world.configure(platforms=slack.settings)
        deliver(world, f"slack:{chat}", "a line\n" * 5000)
    assert (len(slack.shown), len(slack.files)) == (1, 1)


def test_a_result_opens_one_thread_in_a_discord_forum(world):
    with DiscordWebhook() as discord:
        world.configure(platforms=discord.settings)
        discord.script = [Response(400, {"code": 220001}), Response(200, {"id": "7", "channel_id": "42"})]
        assert deliver(world, discord.target, "word " * 600).state == "delivered"
    assert [request.json.get("thread_name") for request in discord.requests] == [None, "report", None]
    assert discord.threads == ["42"]


def test_so_it_does_from_a_bot(world):
    with Discord() as discord:
        world.configure(platforms=discord.settings)
        discord.script = [Response(400, {"code": 50008}), Response(201, {"id": "42"})]
        deliver(world, "discord:5", "word " * 600)
    paths = [request.path.removeprefix("/channels/") for request in discord.requests]
    assert paths == ["5/messages", "5/threads", "42/messages"]


def test_ntfy_shows_no_escapes_and_marks_a_failure(world):
    with Ntfy() as ntfy:
        world.configure(platforms=ntfy.settings)
        deliver(world, ntfy.target, "**Up** 2 * 3 [ok] <4", markdown=True)
        deliver(world, ntfy.target, "", state="error", error="It broke.")
    result, failure = (request.headers for request in ntfy.requests)
    assert ntfy.shown[0].endswith("Up 2 * 3 [ok] <4")
    assert (result["x-title"], "x-markdown" in result, "x-tags" in result) == ("report", False, False)
    assert (failure["x-title"], failure["x-tags"], failure["x-priority"]) == (
        "report failed",
        "warning",
        "high",
    )


def test_a_job_that_could_exceed_the_public_ntfys_day_is_told(world):
    assert "fires 288 times a day" in world.add("every 5m", deliver="ntfy:mine").notices[0]
    assert world.add("every 6m", deliver="ntfy:mine").notices == []


def test_a_long_result_through_apprise_goes_on_after_the_last_part_sent(world, receiver):
    world.configure(platforms={"apprise": {"chat": receiver.url.replace("http://", "mmost://") + "/token"}})
    receiver.script = [200, 200, 500]
    lines = [f"line {number:05}" for number in range(3300)]
    assert deliver(world, "apprise:chat", "\n".join(lines)).state == "retrying"
    world.tick("2m")
    world.deliver()
    del receiver.requests[2]
    shown = [line for request in receiver.requests for line in request.json["text"].splitlines()]
    assert [line for line in shown if line.startswith("line ")] == lines
    assert world.entries()[0].state == "delivered"


def test_gmails_daily_limit_is_waited_out(world):
    with Smtp() as smtp:
        world.configure(platforms=smtp.settings)
        smtp.script = ["550 5.4.5 Daily user sending limit exceeded."] * 8
        deliver(world, smtp.target)
        for _ in range(24):
            world.tick("1h")
            world.deliver()
    assert world.entries()[0].state == "delivered"


@pytest.mark.parametrize(
    ("password", "excluded", "outcome", "said"),
    [
        ("pässword", [], "sent", ""),
        ("pässword", ["PLAIN"], "sent", ""),
        ("wröng", [], "rejected", "535"),
        ("wrong", [], "rejected", "535"),
        ("password", ["PLAIN", "LOGIN"], "rejected", "no way to log in"),
    ],
)
def test_logging_in_to_a_mail_server(world, password, excluded, outcome, said):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == "pässword".encode(), handled=False)

    with Smtp(authenticator=check, auth_require_tls=False, auth_exclude_mechanism=excluded) as smtp:
        email = smtp.settings["email"]
        world.configure(platforms={"email": email | {"url": email["url"].replace("//", f"//me:{password}@")}})
        [receipt] = world.client.send(smtp.target, "hello")
    assert (receipt.outcome, said in receipt.answer) == (outcome, True)
