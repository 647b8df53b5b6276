"""Makes a tool's answer fit for a model: masked, and no larger than it can use."""

from pydantic_ai.messages import BinaryContent, ToolReturn
from pydantic_core import to_json

from matins.agent.tools.context import LARGEST_FILE, LONGEST_ANSWER
from matins.core.model.secrets import Masker
from matins.runs.capture import shortened

# A tool that has cut its own answer says how to get the rest, and JSON's escapes add to it.
_LONGEST_UNCUT = LONGEST_ANSWER * 5 // 4


def fitted(answer: object, masker: Masker) -> str | list[str | BinaryContent]:
    if isinstance(answer, ToolReturn):
        answer = answer.return_value
    files: list[BinaryContent] = []
    if isinstance(answer, BinaryContent):
        answer = _described(answer, files)
    elif isinstance(answer, list):
        answer = [_described(each, files) if isinstance(each, BinaryContent) else each for each in answer]
    text = masker.values(answer if isinstance(answer, str) else to_json(answer, fallback=str).decode())
    if len(text) > _LONGEST_UNCUT:
        text = shortened(text, LONGEST_ANSWER)
    return [text, *files] if files else text


def _described(file: BinaryContent, kept: list[BinaryContent]) -> str:
    """What stands for a file in the text. It is added to `kept` if it can go to the model as it is."""
    kind, size = file.media_type, len(file.data)
    if kind.startswith("text/") or kind.endswith(("json", "xml", "yaml")):
        return file.data.decode(errors="replace")
    if not (file.is_image or file.is_audio or file.is_video or file.is_document):
        return f"[A file of {size:,} bytes is left out: a model cannot read {kind}.]"
    if size + sum(len(each.data) for each in kept) > LARGEST_FILE:
        return f"[A file of {size:,} bytes ({kind}) is left out: it is too large.]"
    kept.append(file)
    return f"[A file ({kind}) is attached.]"
