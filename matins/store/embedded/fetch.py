"""A program that installs a package from conda-forge into a folder: `fetch FOLDER PACKAGE`."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def _fetch(prefix: Path, package: str) -> None:
    packages = prefix.with_name("packages")
    records = await solve(
        ["conda-forge"],
        [package],
        gateway=Gateway(cache_dir=packages),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=packages, show_progress=False)


if __name__ == "__main__":
    asyncio.run(asyncio.wait_for(_fetch(Path(sys.argv[1]), sys.argv[2]), 300))
    os._exit(0)  # rattler's threads can outlive the interpreter's shutdown
