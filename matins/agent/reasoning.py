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
    if before.count("```") % 2 or line.endswith(("`", '"', "'", "“", "(")):
        return 0
    in_a_sentence = line.endswith(" ") and line.rstrip()[-1:] not in ".!?。"
    return 0 if in_a_sentence and not re.match(r" *\n\s*\S", after) else tag.end()
