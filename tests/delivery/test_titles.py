import pytest

from matins import InputError
from tests.support.platforms import Smtp, Telegram


def told(world, receiver, **options):
    world.run(**{"name": "disk", "deliver": receiver.target} | options)
    world.deliver()
    return receiver.contents[-1]


def test_a_title_replaces_the_envelope(world, receiver):
    assert told(world, receiver, command="echo 7%").startswith("Cronjob Response: disk\n")
    options = {"name": "a", "title": "{name} on {date} at {time}: {status}", "timezone": "Asia/Tokyo"}
    assert told(world, receiver, command="echo 7%", **options) == "a on 2027-01-04 at 09:00: ok\n\n7%"


def test_the_settings_give_a_default_title(world, receiver):
    world.configure(delivery={"title": "{name}: {status}"})
    assert told(world, receiver, command="false").startswith("disk: failed\n\n")
    assert told(world, receiver, name="b", command="echo 1", title="Own") == "Own\n\n1"


def test_a_title_is_a_mails_subject(world):
    with Smtp() as mail:
        world.configure(platforms=mail.settings)
        world.run(command="echo 1", title="Week of {date}", deliver=mail.target)
        world.deliver()
    assert (mail.requests[0]["Subject"], mail.shown) == ("Week of 2027-01-04", ["Week of 2027-01-04\n\n1"])


def test_a_field_that_a_title_lacks_is_refused(world):
    with pytest.raises(InputError, match="Did you mean 'date'"):
        world.add(title="{dates}")


@pytest.mark.parametrize("text", ["Pay $50, it's due", "`rm` *a* <b> ${HOME}", "[SILENT]"])
def test_a_reminder_arrives_as_typed(world, text):
    with Telegram() as telegram:
        world.configure(platforms=telegram.settings, delivery={"title": "{name}"})
        world.run(message=text, deliver=telegram.target)
        world.deliver()
    assert telegram.shown == [text]
