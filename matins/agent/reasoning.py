"""Takes a model's reasoning off the front of its reply. A tag anywhere else is part of the answer."""

import re

_TAG = "think|thinking|reasoning|thought"
CLOSING_TAGS = {f"</{name}>" for name in _TAG.split("|")}

_OPENING = re.compile(rf"\s*<({_TAG})>", re.IGNORECASE)
_ANY = re.compile(rf"<(/?)(?:{_TAG})>", re.IGNORECASE)
# "<think> and </think> hide a draft" speaks of the tags.
_MENTION = re.compile(rf"\s*<({_TAG})> (?:and|or|\.\.\.|…) </\1> ", re.IGNORECASE)


def without_reasoning(reply: str) -> str | None:
    """None if the reasoning never ends."""
    if _MENTION.match(reply):
        return reply
    start = _end_of_unopened(reply)
    while opening := _OPENING.match(reply, start):
        closing = re.compile(f"</{opening[1]}>", re.IGNORECASE).search(reply, opening.end())
        if closing is None:
            return None
        start = closing.end()
    return reply[start:].lstrip() if start else reply


def _end_of_unopened(reply: str) -> int:
    """Some servers put the opening tag in the prompt, so that the reply has only the closing one."""
    tag = _ANY.search(reply)
    if not (tag and tag[1]):
        return 0
    before, after = reply[: tag.start()], reply[tag.end() :]
    line = before.rpartition("\n")[2]
    starts_a_line = not line.strip() and before.count("```") % 2 == 0
    ends_a_sentence = line.rstrip().endswith((".", "!", "?", "。"))
    ends_a_word = line[-1:].isalnum() and re.match(r"\n|[A-Z\[]", after)
    is_spoken_of = re.match(r" [a-z]", after)  # as in "</think> appears twice"
    return tag.end() if (starts_a_line or ends_a_sentence or ends_a_word) and not is_spoken_of else 0
