"""Prints a summary, and leaves a bar chart in MATINS_FILES. It needs no library, so that it runs anywhere."""

import csv
import os
import struct
import sys
import zlib
from pathlib import Path

HEIGHT, BAR, GAP = 300, 40, 10
BLUE, WHITE = bytes([40, 100, 200]), bytes([255, 255, 255])


def chart(amounts):
    """As a PNG file."""
    tallest = max(*amounts, 1e-9)
    rows = [
        b"\0"
        + b"".join((BLUE if each / tallest * HEIGHT >= y else WHITE) * BAR + WHITE * GAP for each in amounts)
        for y in range(HEIGHT, 0, -1)
    ]
    header = struct.pack(">IIBBBBB", len(amounts) * (BAR + GAP), HEIGHT, 8, 2, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(rows)), b"IEND"]
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


with Path(sys.argv[1]).open(encoding="utf-8-sig", newline="") as file:
    days = [(row["day"], float(row["amount"])) for row in csv.DictReader(file)][-14:]
if not days:
    sys.exit(f"{sys.argv[1]} has no rows.")

amounts = [amount for _, amount in days]
print(f"{days[0][0]} to {days[-1][0]}: {sum(amounts):,.2f} in all, and {max(amounts):,.2f} on the best day.")
Path(os.environ["MATINS_FILES"], "chart.png").write_bytes(chart(amounts))
