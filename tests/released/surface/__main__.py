"""Record a release's surface: python -m tests.released.surface RELEASE/bin/matins FILE"""

import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.released.surface import collect
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack

program, file = sys.argv[1:]
with TemporaryDirectory() as folder:
    server = RedisServer(Path(folder, "redis"))
    try:
        with closing(Stack(Path(folder), redis_url=server.url)) as stack:
            stack.program = str(Path(program).absolute())
            Path(file).write_text("".join(f"{line}\n" for line in sorted(collect(stack))))
    finally:
        server.kill()
