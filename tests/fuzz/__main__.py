"""`make fuzz`: feeds each of our parsers with atheris, under a cap on time and memory. Any find is exit 1."""

import argparse
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.fuzz.seeds import SEEDS
from tests.support.installing import ROOT
from tests.support.redis_server import RedisServer

parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
parser.add_argument("names", nargs="*", help=f"default: {', '.join(SEEDS)}")
parser.add_argument("--seconds", type=int, default=20, help="for each parser")
options = parser.parse_args()
if unknown := set(options.names) - set(SEEDS):
    parser.error(f"no such parser: {', '.join(unknown)}")

found = False
signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what it has started is ended too
with ExitStack() as stack:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    server = RedisServer(folder / "redis", "--appendonly", "no")
    stack.callback(server.kill)
    for name in options.names or SEEDS:
        # The corpus is kept, so that each run goes on from the last one's.
        (corpus := ROOT / ".cache" / "fuzz" / name).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(SEEDS[name]):
            (corpus / f"seed-{number}").write_text(seed)
        words = {word.encode() for seed in SEEDS[name] for word in re.findall(r"\w+\W?|\W", seed)}
        escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in words)
        (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
        caps = [f"-max_total_time={options.seconds}", "-timeout=3", "-rss_limit_mb=512", "-max_len=2000"]
        command = [sys.executable, "-m", "tests.fuzz.parsers", name, server.url, folder, corpus, *caps]
        command += [f"-dict={folder}/words", f"-artifact_prefix={corpus}-"]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=options.seconds + 120
        )
        if done.returncode:
            found = True
            print(f"{name}: FOUND\n{done.stdout[-3000:]}\n{done.stderr[-2500:]}", flush=True)
        else:
            print(
                f"{name}: nothing found in {int(re.search(r'Done ([0-9]+) runs', done.stderr)[1]):,} inputs",
                flush=True,
            )
sys.exit(found)
