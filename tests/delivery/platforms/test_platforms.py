"""What only one platform does."""

import pytest

from matins import InputError
from matins.core.model.entry import Pace
from matins.core.settings import load_settings
from tests.support.http_server import Response
from tests.support.platforms import Discord, Smtp, Telegram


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
        for thread in (1, 2):
            world.result(world.add("@yearly", deliver=f"telegram:5:{thread}", ladder=[]), f"secret{thread}")
        world.attempts("transient")
        world.tick("1h")
        world.deliver()
    assert [("secret1" in text, "secret2" in text) for text in telegram.shown] == [
        (True, False),
        (False, True),
    ]
    assert telegram.threads == [1, 2]
