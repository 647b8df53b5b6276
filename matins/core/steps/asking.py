"""`matins.ask`, and the command of that name."""

import json
import sys
from collections.abc import Generator, Sequence
from contextlib import suppress
from datetime import timedelta

from matins.core.errors import MatinsError
from matins.core.steps import channel
from matins.core.steps.link import call_journal, current_link, whereabouts


def ask(
    text: str,
    /,
    *,
    choices: Sequence[str] | None = None,
    timeout: str | float | timedelta | None = None,
    default: str | None = None,
) -> str:
    """Ask a person, and wait for the answer, holding no process. The run then starts again from the top.

    With `choices`, the answer is one of them. If none comes within `timeout`, which by default is the job's
    `ask_timeout`, the answer is `default`; and with no default, the run fails.
    """
    if isinstance(timeout, timedelta | int | float):
        timeout = f"{timeout.total_seconds() if isinstance(timeout, timedelta) else timeout:.3f}s"
    listed = list(choices) if isinstance(choices, tuple) else choices
    question: list[object] = [text, [] if listed is None else listed, default, timeout and str(timeout)]
    try:
        link = current_link()
    except channel.WorkerGoneError:
        channel.stop_here()
        raise
    if link is None:
        return _awaitable(_ask_here(question))
    encoded = json.dumps(question, default=lambda _: {}).encode()  # the worker says what is wrong with it
    return _awaitable(call_journal(link, b"ask", encoded, *whereabouts(link))[1].decode())


def _ask_here(question: list[object]) -> str:
    """Outside a run, the person is whoever sits at the terminal."""
    from matins.core.model.question import Asking, understood

    text, choices, default, timeout = question
    asking = Asking.checked(text, choices, default, None if timeout is None else str(timeout))
    hint = f" ({'/'.join(asking.choices)})" * bool(asking.choices) + f" [{asking.default}]" * bool(
        asking.default
    )
    while sys.stdin and sys.stdin.isatty():
        print(f"{asking.text}{hint}", end=" ", file=sys.stderr, flush=True)
        if not (typed := sys.stdin.readline()) or (asking.default is not None and not typed.strip()):
            break
        with suppress(MatinsError):
            return understood(typed, asking.choices)
    if asking.default is None:
        raise MatinsError(
            "Outside a run and with no terminal, nobody can be asked. Give the question a default."
        )
    return asking.default


class _Awaitable(str):
    """Lets async code write `await matins.ask(…)`."""

    __slots__ = ()

    def __await__(self) -> Generator[None, None, str]:
        yield from ()
        return str(self)


def _awaitable(answer: str) -> str:
    if asyncio := sys.modules.get("asyncio"):
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            return _Awaitable(answer)
    return answer
