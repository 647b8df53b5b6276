"""Keeps what was said in a session as it goes, so that a run which fails has it too."""

import re

from pydantic_ai import messages as parts

from matins.core.model.base import well_formed
from matins.core.model.run import TranscriptItem, TranscriptRole
from matins.runs.attempt import Attempt

CANDIDATE = "matins_model"  # in a reply's metadata: the model as the settings name it
_LONGEST_ITEM, _LONGEST = 20_000, 500_000  # characters
_TOKEN_OR_MORE = re.compile(r"[^\W\d_]{1,16}|\d{1,3}")  # a word, or some digits
_SMALLEST_CONTEXT = 128  # tokens; a lower count comes from a server that does not really count


class Transcript:
    def __init__(self, attempt: Attempt, instructions: str) -> None:
        self._attempt = attempt
        self._messages = self._kept = self._fewest_tokens = 0
        self.size = 0  # of the whole context, in characters
        self.tools: set[str] = set()  # that were offered
        self.unfinished = ""  # the text of the latest reply, if that was cut off
        self._add("instructions", instructions)

    def recall(self, history: list[parts.ModelMessage]) -> None:
        """What was said before a reply."""
        self.asked(history)
        self._attempt.session.tool_calls = 0

    def asked(self, messages: list[parts.ModelMessage]) -> None:
        """Replies that are new to it were replayed from the journal."""
        for message in messages[self._messages :]:
            if isinstance(message, parts.ModelResponse):
                self.answered(message)
            for part in message.parts if isinstance(message, parts.ModelRequest) else ():
                if isinstance(part, parts.UserPromptPart):
                    self._add("prompt", part.content if isinstance(part.content, str) else "(a file)")
                elif isinstance(part, parts.ToolReturnPart):
                    self._add("tool_result", part.model_response_str(), part.tool_name)
                elif isinstance(part, parts.RetryPromptPart):
                    self._add("tool_result", part.model_response(), part.tool_name)
        self._messages = len(messages)

    def answered(self, response: parts.ModelResponse) -> None:
        session, self._messages = self._attempt.session, self._messages + 1
        session.model = (response.metadata or {}).get(CANDIDATE)
        session.response_id = response.provider_response_id
        for part in response.parts:
            if isinstance(part, parts.TextPart):
                self._add("reply", part.content)
            elif isinstance(part, parts.ToolCallPart):
                session.tool_calls += 1
                self._add("tool_call", part.args_as_json_str(), part.tool_name)

    def is_more_than(self, tokens: int) -> bool:
        """Whether a server that counted so many tokens cannot have read all that has been said."""
        # A context's length is usually a power of two, so a count next to one needs less of a gap.
        at_a_limit = any(abs(tokens - 2**power) <= 4 for power in range(11, 19))
        expected = max(self._fewest_tokens, self.size // 4) if at_a_limit else self._fewest_tokens * 0.9
        return _SMALLEST_CONTEXT <= tokens < expected

    def _add(self, role: TranscriptRole, text: str, tool: str | None = None) -> None:
        self.size += len(text)
        self._fewest_tokens += len(_TOKEN_OR_MORE.findall(text))
        room = _LONGEST_ITEM if self._kept < _LONGEST else 200
        text = self._attempt.masker.values(well_formed(text))
        text = text if len(text) <= room else f"{text[:room]}\n[… cut …]"
        self._kept += len(text)
        self._attempt.session.transcript.append(TranscriptItem(role=role, text=text, tool=tool))
