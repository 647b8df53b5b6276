"""A command-line agent as the runner. The prompt goes as data, and never through a shell."""

import re
import tempfile

from matins.agent.prompt import PromptBuilder
from matins.agent.reply import accept_reply, printed
from matins.core.model.values import command_words
from matins.runs.attempt import Attempt, RunError
from matins.runs.process.child import check_exit, run_process
from matins.runs.scratch import scratch_folder

_LONGEST_ARGUMENT = 120_000  # Linux allows 128 KiB


def ask_outside(attempt: Attempt, template: str, prompt_builder: PromptBuilder) -> bool:
    """Returns whether the reply is silent."""
    prompt = f"{prompt_builder.instructions()}\n\n{prompt_builder.request()}".replace("\0", "")
    if "{prompt}" in template and len(prompt.encode()) > _LONGEST_ARGUMENT:
        raise RunError("The prompt is too long for a command line. Use {prompt_file}, or standard input.")
    with tempfile.NamedTemporaryFile(prefix="matins-prompt-", suffix=".md", dir=scratch_folder()) as file:
        file.write(prompt.encode())
        file.flush()
        values = {"{prompt}": prompt, "{prompt_file}": file.name}
        command = [
            re.sub(r"\{prompt(_file)?\}", lambda found: values[found[0]], word)
            for word in command_words(template)
        ]
        attempt.note_side_effect()  # we cannot see its tool calls, so we must assume them
        stdin = b"" if any(name in template for name in values) else prompt.encode()
        check_exit(attempt, run_process(attempt, command, stdin=stdin))
    return accept_reply(attempt, printed(attempt), prompt_builder.schema)
