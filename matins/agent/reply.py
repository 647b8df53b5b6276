"""Turns an agent's last words into the run's output, or into the failure that they are."""

import json
import re
from collections.abc import Container
from contextlib import suppress
from typing import TYPE_CHECKING

from matins.agent.markers import means_silence, without_markers
from matins.agent.reasoning import without_reasoning
from matins.agent.workdir import attach_media, without_media
from matins.core.errors import InputError
from matins.core.settings.places import script_path
from matins.runs.attempt import Attempt, RunError

if TYPE_CHECKING:
    from matins.runs.output_schema import OutputSchema

_FAILED = re.compile(r"\s*[*_`]{0,3}\[(?:FAILED|(?i:CRON_FAILURE))\][*_`]{0,3}:?")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)
# How each family of models begins a call, when its server does not parse it.
_CALL = (
    r"(?:<(?:tool_call|function_calls?|tool_use)>\s{0,20}(?:[{\[<]|\w+\s{0,20}[(<{])"
    r"|<function=\w|<invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>|<[|｜]tool[_▁]calls?[\w▁]*[|｜]>)"  # noqa: RUF001
)


def accept_reply(
    attempt: Attempt, reply: str, schema: "OutputSchema | None", tools: Container[str] = ()
) -> bool:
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
    text = answer if silent else attach_media(attempt, without_markers(answer))
    if schema and answer.strip() and not silent:
        text = _fitted(attempt, schema, text)
    _set_output(attempt, text)
    if not answer.strip():
        raise empty_reply(attempt)
    if _is_a_tool_call(answer.strip(), tools):
        raise RunError(
            "The model wrote out a tool call as text, so the tool was not called. "
            "Use a model that can call tools, or turn on its server's parser for them.",
            fault="model",
        )
    return silent


def output_schema(attempt: Attempt) -> "OutputSchema | None":
    if not attempt.job.output_schema:
        return None
    from matins.runs.output_schema import OutputSchema

    try:
        return OutputSchema(script_path(attempt.job, attempt.job.output_schema))
    except InputError as error:
        raise RunError(str(error)) from None


def misfit(schema: "OutputSchema", reply: str) -> str | None:
    """Why the model should be asked again. A reply that is no answer at all is judged as any other."""
    answer = without_reasoning(reply)
    if not answer or _FAILED.match(answer) or means_silence(answer):
        return None
    with suppress(InputError):
        return schema.misfit(without_media(without_markers(answer)))
    return None


def _fitted(attempt: Attempt, schema: "OutputSchema", text: str) -> str:
    try:
        if (problem := schema.misfit(text)) is None:
            return schema.bare(text)
    except InputError as error:
        raise RunError(str(error)) from None
    _set_output(attempt, text)
    raise RunError(f"The agent's answer does not fit its --output-schema: {problem}", fault="model")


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
