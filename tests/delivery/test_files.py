"""A run's files, on their way to each platform."""

import re
from urllib.parse import urlsplit

import pytest

from matins import InputError
from matins.delivery.platforms.discord import Discord as DiscordAdapter
from tests.support.http_server import Response
from tests.support.platforms import PLATFORMS, Discord, Matrix, SlackWebhook, Smtp, Telegram

TWO_FILES = 'cd "$MATINS_FILES"; printf picture > chart.png; printf rows > "März 2027.csv"; echo Report'


@pytest.fixture
def platform(request, world):
    with request.param() as server:
        world.configure(platforms=server.settings)
        yield server


def on(*platforms):
    return pytest.mark.parametrize("platform", platforms, indirect=True)


def send(world, platform, command=TWO_FILES, **options):
    run, _ = world.run(schedule="@yearly", command=command, deliver=platform.target, **options)
    world.deliver()
    return run


@on(*(each for each in PLATFORMS if each is not SlackWebhook))
def test_files_arrive_with_the_text(world, platform):
    send(world, platform)
    assert ("Report" in platform.shown[0], platform.files) == (True, ["rows", "picture"])
    assert [each.state for each in world.entries()] == ["delivered"]


@on(Telegram, Matrix)
def test_a_picture_is_shown_as_one(world, platform):
    send(world, platform)
    last = platform.requests[-1]
    assert last.path.endswith("sendPhoto") or last.json["msgtype"] == "m.image"


@on(SlackWebhook)
def test_a_platform_that_takes_no_file_gets_links(world, platform):
    send(world, platform)
    assert re.search(r"chart\.png \(7 bytes\) is here: <?http://\S+/files/\S+/chart\.png", platform.shown[0])


@on(Telegram, Smtp)
def test_a_run_with_a_file_and_no_text_is_not_silent(world, platform):
    run = send(world, platform, 'printf rows > "$MATINS_FILES/a.csv"')
    assert (run.silent, platform.files) == (False, ["rows"])


@on(Telegram)
def test_what_was_sent_is_not_sent_again(world, platform):
    platform.script = [None, None, Response(502)]
    send(world, platform)
    assert (world.entries()[0].state, platform.files) == ("retrying", ["rows"])
    world.tick("1h")
    world.deliver()
    assert (len(platform.shown), platform.files) == (1, ["rows", "picture"])


@on(Discord)
def test_a_file_that_is_too_large_is_named_with_a_link(world, platform, monkeypatch):
    monkeypatch.setattr(DiscordAdapter, "largest_file", lambda *_: 5)
    send(world, platform)
    assert ("Report" in platform.shown[0], platform.files) == (True, ["rows"])
    assert re.search(r"chart\.png \(7 bytes\) is too large for discord: <?http", platform.shown[0])


@on(Discord)
def test_a_file_that_is_refused_costs_no_other(world, platform):
    platform.script = [None, Response(413, {"message": "Too large", "code": 40005})]
    send(world, platform)
    assert ("could not be attached" in platform.shown[1], platform.files) == (True, ["picture"])
    assert world.entries()[0].state == "delivered"


@on(Smtp)
def test_a_mail_that_is_refused_for_its_files_goes_without_them(world, platform):
    platform.script = ["552 Too large"]
    send(world, platform)
    assert ("could not be attached" in platform.shown[0], platform.files) == (True, [])


@on(Smtp, Telegram, Discord)
def test_a_files_name_stays_text(world, platform):
    send(world, platform, """cd "$MATINS_FILES"; printf x > "$(printf 'a"\\r\\nBcc: b@example.org')" """)
    assert (platform.files, platform.pings) == (["x"], [])


def test_a_webhook_lists_the_files(world, receiver):
    run = send(world, receiver)
    listed = receiver.requests[0].json["data"]["files"]
    assert [{**each, "url": None} for each in listed] == [
        {**each.model_dump(), "url": None} for each in run.files
    ]
    assert urlsplit(listed[1]["url"]).path.startswith(f"/files/{run.id}/")


@on(Telegram)
def test_a_file_outlives_its_run_until_it_is_delivered(world, platform):
    platform.script = [Response(502)]
    run = send(world, platform)
    world.client.remove(run.job_id)
    world.beat("2h")
    world.deliver()
    assert platform.files == ["rows", "picture"]


@on(Telegram)
def test_send_takes_files(world, platform, tmp_path):
    (file := tmp_path / "a.txt").write_text("rows")
    world.client.send(platform.target, "Here", files=[file])
    assert (platform.shown, platform.files) == (["Here"], ["rows"])
    with pytest.raises(InputError, match="nothing"):
        world.client.send(platform.target, "Here", files=[tmp_path / "nothing"])
