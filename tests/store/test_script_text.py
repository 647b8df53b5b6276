"""Unused functions are cut from a script by its layout, so the Lua must keep to that layout."""

import re
import subprocess
import sys
from pathlib import Path

from matins.store import script_text
from matins.store.keys import Keys

LUA = Path(script_text.__file__).with_name("lua")


def test_each_function_is_found_whole_and_alone():
    for path in LUA.rglob("*.lua"):
        text = path.read_text()
        found = [each[0] for each in script_text.FUNCTION.finditer(text)]
        assert len(found) == text.count("\nlocal function ") + text.startswith("local function "), path
        for function in found:
            assert all(line[:1] in ("", " ") for line in function.splitlines()[1:-1]), function


# Stripped bytecode names only globals. It takes Lua 5.4, which cannot share a process with fakeredis's 5.1.
COMPILE = """import sys, lupa.lua54
dump = lupa.lua54.LuaRuntime(encoding=None).eval("function(text) return string.dump(assert(load(text)), true) end")
for script in sys.stdin.buffer.read().split(b"\\0"): sys.stdout.buffer.write(dump(script))"""


def test_every_function_that_a_script_calls_is_included_where_it_is_called():
    """Redis would only find out on the day that the call is made."""
    fragments = set(LUA.glob("shared/*"))
    shared = [name for path in fragments for name in script_text.FUNCTION.findall(path.read_text())]
    scripts = set(LUA.rglob("*.lua")) - fragments - {LUA / "fleet/freeze.lua"}  # which stands alone
    sources = (script_text.with_fragments(str(path.relative_to(LUA).with_suffix(""))) for path in scripts)
    text = "\0".join(script_text.for_redis(source, Keys("matins")) for source in sources)
    marked = re.sub(rf"(?<![\w.])({'|'.join(shared)})\(", r"CALL_\g<0>", text).encode()
    compiled = subprocess.run([sys.executable, "-c", COMPILE], input=marked, capture_output=True, check=True)
    assert not re.findall(rb"CALL_\w+", compiled.stdout)
