"""What every adapter does, against a stand-in that enforces its platform's limits."""

import re

import pytest

from matins import InputError
from matins.core.model.time import instant
from tests.support.http_server import Response
from tests.support.platforms import GONE, GOOD, PLATFORMS

MARKDOWN = """# Report

**Bold**, *italic*, `a < b` and [a link](https://example.org/?a=1&b=2).

1. first
2. second
   - nested

| Host | Load |
|---|---|
| web | 0.5 |

```python
print("<hi>")
```
"""
PINGS = "@everyone @here @room @someone <!channel> <@U123> [x](tg://user?id=1) <b>\r\nBcc: other@example.org"


def those(condition=lambda platform: True):
    chosen = [platform for platform in PLATFORMS if condition(platform)]
    return pytest.mark.parametrize("platform", chosen, indirect=True, ids=lambda each: each.__name__)


@pytest.fixture
def platform(request, world):
    with request.param() as server:
        world.configure(platforms=server.settings)
        yield server


def send(world, target, output, name="n", **details):
    job = world.add("@yearly", name=name, deliver=target)
    world.result(job, output, **details)
    world.deliver()
    return job


def numbered(platform, parts):
    """Lines of characters that take two UTF-16 units and four bytes: about so many parts' worth."""
    unit = (
        4
        if platform.target.startswith(("ntfy", "matrix"))
        else 1
        if platform.target.startswith("discord")
        else 2
    )
    count = int(platform.limit * parts / (40 * unit + 7))
    return [f"L{number:04} " + "\U0001f600" * 40 for number in range(count)]


@those()
def test_a_scripts_output_arrives_as_it_was_printed(world, platform):
    output = "*not bold* _a_  # 1 < 2 & 3\n  indented\n\n\tlast"
    job = send(world, platform.target, output)
    [shown] = platform.shown
    assert shown.startswith(f"Cronjob Response: n\n(job_id: {job.id})")
    assert output in shown
    assert world.entries()[0].state == "delivered"


@those()
def test_markdown_arrives_whole_without_its_own_syntax(world, platform):
    send(world, platform.target, MARKDOWN, markdown=True)
    [shown] = platform.shown
    assert all(
        text in shown for text in ("Report", "Bold", "a < b", "a link", "2. second", "web  | 0.5", '"<hi>"')
    )
    assert "|---|" not in shown


@those()
@pytest.mark.parametrize("markdown", [False, True])
def test_output_pings_nobody(world, platform, markdown):
    send(
        world,
        platform.target,
        PINGS,
        name="@someone =?utf-8?q?x=0ABcc:_other@example.org?=",
        markdown=markdown,
    )
    assert (len(platform.shown), platform.pings) == (1, [])


@those()
def test_a_bad_address_is_refused_at_creation(world, platform):
    with pytest.raises(InputError, match="is not a target: write"):
        world.add(deliver=platform.bad_target)


@those()
def test_each_documented_answer_has_its_outcome(world, platform):
    for outcome, answers in platform.failures.items():
        for answer in answers:
            world.start_afresh()
            platform.script = [answer]
            send(world, platform.target, "hello")
            [entry] = world.entries()
            assert [attempt.outcome for attempt in entry.attempts] == [outcome], answer
            assert outcome != "wait" or instant(entry.next_retry_at) == world.now + 7000
            assert "swordfish" not in entry.model_dump_json()


@those()
def test_a_lost_reply_gives_one_copy_or_a_marked_one(world, platform):
    platform.lose_reply = True
    send(world, platform.target, "hello")
    world.tick("2m")
    world.deliver()
    assert ["repeat" in shown for shown in platform.shown] == (
        [False] if platform.honours_key else [False, True]
    )
    assert world.entries()[0].state == "delivered"


@those()
def test_without_credentials_it_waits_until_they_are_mended(world, platform):
    job = world.add("@yearly", deliver=platform.target)
    world.result(job)
    if "ntfy" in platform.target:  # which can do without
        platform.script = platform.failures["rejected"][:1]
    else:
        world.configure()
    world.deliver()
    assert world.entries()[0].state == "retrying"
    world.configure(platforms=platform.settings)
    world.review_credentials()
    world.deliver()
    assert len(platform.shown) == 1


@those(lambda platform: platform.thread_target)
def test_threads(world, platform):
    send(world, platform.thread_target.format(GOOD), "hello")
    assert GOOD in str(platform.threads[0])


@those(lambda platform: platform.thread_target and platform.limit)
@pytest.mark.parametrize("fallback", [True, False])
def test_a_thread_that_is_gone(world, platform, fallback):
    world.configure(platforms=platform.settings, delivery={"thread_fallback": fallback})
    job = send(world, platform.thread_target.format(GONE), "hello")
    assert (platform.threads, world.entries()[0].state) == (
        ([None], "delivered") if fallback else ([], "dead")
    )
    assert world.client.job(job.id).last_delivery_error


@those(lambda platform: platform.markup_refusal)
def test_refused_markup_goes_as_plain_text(world, platform):
    platform.script = [platform.markup_refusal]
    send(world, platform.target, "**Bold** [link](https://example.org)", markdown=True)
    assert platform.shown[0].endswith("Bold link (https://example.org)")


@those(lambda platform: platform.limit)
@pytest.mark.parametrize("markdown", [False, True])
def test_long_text_is_split_and_a_retry_resumes_after_the_last_part_sent(world, platform, markdown):
    lines = numbered(platform, 2.2)
    platform.script = [None, Response(503)]
    send(world, platform.target, "\n".join(["```", *lines, "```"] if markdown else lines), markdown=markdown)
    assert (len(platform.shown), world.entries()[0].state) == (1, "retrying")
    world.tick("2m")
    world.deliver()
    assert re.findall(r"L\d{4} \S+", "\n".join(platform.shown)) == lines
    assert (3 <= len(platform.shown) <= 5, platform.files, world.entries()[0].state) == (
        True,
        [],
        "delivered",
    )


@those(lambda platform: platform.limit)
def test_past_five_parts_it_is_the_opening_and_a_file(world, platform):
    text = "\n".join(numbered(platform, 7))
    send(world, platform.target, text)
    if platform.attaches:
        assert (len(platform.shown), platform.files[0].endswith(text)) == (1, True)
    else:
        assert "\n".join(platform.shown).endswith(text)


@those(lambda platform: platform.limit and platform.attaches)
def test_where_files_are_refused_it_all_goes_as_text(world, platform):
    lines = numbered(platform, 7)
    platform.script = [None, Response(403)]
    send(world, platform.target, "\n".join(lines))
    assert re.findall(r"L\d{4} \S+", "\n".join(platform.shown)) == lines
