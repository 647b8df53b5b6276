"""What `matins --help` says of each command. It is read from their source, since loading them all takes far longer."""

import ast
from functools import cache
from pathlib import Path


def docstring_of(module: str, function: str) -> str | None:
    return _docstrings(module)[function]


@cache
def _docstrings(module: str) -> dict[str, str | None]:
    source = ast.parse(Path(__file__).with_name(f"{module}.py").read_bytes())
    return {each.name: ast.get_docstring(each) for each in source.body if isinstance(each, ast.FunctionDef)}
