"""A small process that ends a worker's children when the worker dies, even by SIGKILL.

It reads lines from a pipe that only the worker holds: `MARK SESSION` to watch a tree (0 while the session
is not yet known), and `MARK` to forget it. The pipe's end means that the worker is gone.
"""

import signal
import subprocess
import sys
import threading


class Guardian:
    """The worker's side."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._trees: dict[str, int] = {}
        self._process: subprocess.Popen[bytes] | None = None

    def watch(self, mark: str, session: int = 0) -> None:
        with self._lock:
            self._trees[mark] = session
            self._tell(f"{mark} {session}\n")

    def forget(self, mark: str) -> None:
        with self._lock:
            self._trees.pop(mark, None)
            self._tell(f"{mark}\n")

    def revive(self) -> None:
        """Replace a guardian that was itself killed."""
        with self._lock:
            if self._trees:
                self._tell("")

    def _tell(self, lines: str) -> None:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )
            lines = "".join(f"{mark} {session}\n" for mark, session in self._trees.items())
        assert self._process.stdin
        try:
            self._process.stdin.write(lines.encode())
        except BrokenPipeError:
            self._process.wait()  # the next call starts another, and tells it everything


guardian = Guardian()


def _main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    trees: dict[str, int] = {}
    for line in sys.stdin:
        mark, _, session = line.strip().partition(" ")
        if session:
            trees[mark] = int(session)
        else:
            trees.pop(mark, None)
    if trees:
        from matins.runs.process.tree import end_trees

        end_trees(set(trees.values()) - {0}, trees, grace=0.5)


if __name__ == "__main__":
    _main()
