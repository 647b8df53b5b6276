"""Turns an agent's last words into the run's output, or into the failure that they are."""

import json
import re
from collections.abc import Container
from contextlib import suppress

from matins.agent.markers import means_silence, without_markers
from matins.agent.reasoning import without_reasoning
from matins.runs.attempt import Attempt, RunError

_FAILED = re.compile(r"\s*[*_`]{0,3}\[(?:FAILED|(?i:CRON_FAILURE))\][*_`]{0,3}:?")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)
# How each family of models begins a call, when its server does not parse it.
_CALL = (
    r"(?:<(?:tool_call|function_calls?|tool_use)>\s{0,20}(?:[{\[<]|\w+\s{0,20}[(<{])"
    r"|<function=\w|<invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>|<[|｜]tool[_▁]calls?[\w▁]*[|｜]>)"  # noqa: RUF001
)


def accept_reply(attempt: Attempt, reply: str, tools: Container[str] = ()) -> bool:
    """Write the run's output, and return whether it is silent. `tools` are those that the agent was offered."""
    answer = without_reasoning(reply)
    if answer is None:
        _set_output(attempt, "")
        raise RunError("The agent's reasoning never ended, so it gave no answer.", fault="model")
    if failed := _FAILED.match(answer):
        reason, _, rest = answer[failed.end() :].strip().partition("\n")
        _set_output(attempt, answer if rest or len(reason) > 500 else "")
        raise RunError(f"Its agent says: {reason[:500] or 'it failed, and gave no reason.'}")
    silent = means_silence(answer)
    _set_output(attempt, answer if silent else without_markers(answer))
    if not answer.strip():
        raise empty_reply(attempt)
    if _is_a_tool_call(answer.strip(), tools):
        raise RunError(
            "The model wrote out a tool call as text, so the tool was not called. "
            "Use a model that can call tools, or turn on its server's parser for them.",
            fault="model",
        )
    return silent


def keep_unfinished(attempt: Attempt, reply: str) -> None:
    """So that the notice carries the text that there is."""
    _set_output(attempt, without_reasoning(reply) or "")


def empty_reply(attempt: Attempt) -> RunError:
    hint = " To say nothing on purpose, it must reply [SILENT]." * attempt.job.silence
    return RunError(f"The agent's reply was empty.{hint}", fault="model")


def printed(attempt: Attempt) -> str:
    """What a command-line agent has written."""
    whole = attempt.output.whole()
    return whole.decode(errors="replace") if isinstance(whole, bytes) else attempt.output.text()


def _set_output(attempt: Attempt, text: str) -> None:
    if text != printed(attempt):
        attempt.output = attempt.new_output()
        attempt.output.write(attempt.masker.values(text).encode(errors="replace"))


def _is_a_tool_call(answer: str, tools: Container[str]) -> bool:
    """A call begins a line, or ends the reply. An answer that quotes one has it in a sentence, or as code."""
    whole = fenced[1].strip() if (fenced := _FENCED.fullmatch(answer)) else _CODE.sub("code", answer)
    if re.search(rf"(?m)^ *{_CALL}", whole) or (whole.endswith((">", "}", "]")) and re.search(_CALL, whole)):
        return True
    with suppress(ValueError, RecursionError, TypeError):
        call = json.loads(fenced[1] if fenced else answer)
        call = call[0] if isinstance(call, list) and call else call
        return (
            isinstance(call, dict)
            and call.get("name") in tools
            and bool({"arguments", "parameters"} & {*call})
        )
    return False
