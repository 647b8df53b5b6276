"""Reads the commands in a shell block, and compares the output that it shows with the real one."""

import re
import shlex

from typer.testing import CliRunner

from matins.cli.app import build_app

_SPAN = r"\b\d[\d.]*(ms|s|m|h|d)( \d+[smh])?\b"
_VARYING = {
    r"\b([0-9a-f]{16}|[0-9a-f]{12})\b": "ID",
    r"\w{3} \d{4}-\d\d-\d\d \d\d:\d\d:\d\d \w+|\w{3} \d\d \d\d:\d\d:\d\d": "TIME",
    rf"(?<!every ){_SPAN}( ago)?|\bnow\b": "SPAN",
    r" +": " ",
    r"(?m)^ | $": "",
}


def commands(block):
    """Each command, with the output that is shown for it. Only a `console` block shows any."""
    text = block.text.replace("\\\n", "")
    if block.language == "sh":
        return [(line, None) for line in text.splitlines() if shlex.split(line, comments=True)]
    assert text.startswith("$ "), f"a console block starts with a prompt:\n{text}"
    return [tuple(step.split("\n", 1)) for step in re.split(r"(?m)^\$ ", text)[1:]]


def matches(shown, printed):
    """Ids, times and spacing may differ. `...` stands for any text in a line, or by itself, for any lines."""
    pattern = "".join(
        r"(.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in _stable(shown)
    )
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in _stable(printed))))


def check_usage(command):
    """Without running it: if the line calls `matins`, that command and its options exist."""
    words = shlex.split(command, comments=True)
    if "matins" in words[:-1]:
        arguments = words[words.index("matins") + 1 :]
        result = CliRunner().invoke(build_app(arguments[0]), [*arguments, "--help"])
        assert result.exit_code == 0, f"{command}\n{result.output}"


def _stable(text):
    for varying, name in _VARYING.items():
        text = re.sub(varying, name, text)
    return text.splitlines()
