"""`sink.py PORT TALLY`: answers each HTTP request with 204, and notes its time."""

import asyncio
import re
import sys
from contextlib import suppress

from jobs import tally


async def serve(reader, writer):
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            tally(sys.argv[2])
            writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")


async def main():
    await (await asyncio.start_server(serve, "127.0.0.1", int(sys.argv[1]))).serve_forever()


asyncio.run(main())
