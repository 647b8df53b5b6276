"""Reads the archive whose path is on standard input. Printing nothing sends nothing."""

import sys
import tarfile

path = sys.stdin.read().strip()
with tarfile.open(path) as archive:
    if not any(member.isfile() for member in archive):
        print(f"The backup {path} holds no files. Is its source still mounted?")
