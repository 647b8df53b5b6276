"""Unused functions are cut from a script by its layout, so the Lua must keep to that layout."""

from pathlib import Path

from matins.store import script_text


def test_each_function_is_found_whole_and_alone():
    for path in Path(script_text.__file__).with_name("lua").rglob("*.lua"):
        text = path.read_text()
        found = [each[0] for each in script_text.FUNCTION.finditer(text)]
        assert len(found) == text.count("\nlocal function ") + text.startswith("local function "), path
        for function in found:
            assert all(line[:1] in ("", " ") for line in function.splitlines()[1:-1]), function
