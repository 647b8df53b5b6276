"""`matins step` and `matins sleep`. A script may call them thousands of times, so they import next to nothing."""

import os
import sys
import time
from binascii import crc32

from matins.core.steps import channel
from matins.core.steps.channel import ADDRESS, MAX_VALUE, STEP_KEY, Connection, as_bytes

_SIGKILL, _SIGPIPE = 9, 13


def main(arguments: list[str]) -> int:
    """Parsed by hand, since any parser takes longer to import than the rest does to run."""
    if arguments[0] == "sleep":
        return run_sleep(" ".join(arguments[1:]))
    split = arguments.index("--") if "--" in arguments else len(arguments)
    words, names, options = iter(arguments[1:split]), [], {"--retries": "0", "--retry-wait": "1"}
    for word in words:
        option, equals, value = word.partition("=")
        if option in options:
            options[option] = value if equals else next(words, "")
        else:
            names.append(word)
    retries, wait, command = options["--retries"], options["--retry-wait"], arguments[split + 1 :]
    wait = wait.removesuffix("s")
    numbers = retries.isdecimal() and wait.replace(".", "", 1).isdecimal() and len(retries + wait) < 20
    if len(names) != 1 or names[0].startswith("-") or not (command and numbers):
        return _complain("Write it as: matins step NAME [--retries N] [--retry-wait SECONDS] -- COMMAND", 2)
    return run_step(names[0], command, int(retries), float(wait))


def run_step(name: str, command: list[str], retries: int = 0, retry_wait: float = 1) -> int:
    """Returns the command's exit code. Its output is printed only once it has been recorded."""
    try:
        worker = _worker()
    except channel.WorkerGoneError as error:
        return _complain(str(error))
    key = os.urandom(16).hex().encode()
    if worker:
        arguments = b"%x" % crc32(as_bytes("\0".join(command)))
        verdict, *rest = worker.request(
            b"begin", b"shell", as_bytes(name[:1000]), _parent(), arguments, _caller(), b""
        )
        if verdict not in (b"run", b"ok", b"error"):
            return _complain(b" ".join(rest).decode())
        key, value = rest
        if verdict != b"run":
            recorded_code, _, value = (value if verdict == b"error" else b"0 " + value).partition(b" ")
            return _print(value, int(recorded_code))

    for failures in range(1, retries + 2):
        code, output, error_text = _run(name, command, key.decode(), held=bool(worker or retries))
        if not code or failures > retries or error_text.endswith(channel.TOO_LARGE):
            break
        sys.stderr.buffer.write(output)  # it is no part of the step's value
        sys.stderr.flush()
        if worker:
            worker.request(b"again", key, _caller(), as_bytes(error_text))
        time.sleep(channel.pause_before_retry(retry_wait, failures))
    ending = (b"error", b"%d %s" % (code, output)) if code else (b"ok", output)
    if worker and (answer := worker.request(b"end", key, *ending, as_bytes(error_text))) != [b"ok"]:
        return _complain(b" ".join(answer[1:]).decode())
    return _print(output, code)


def run_sleep(spelled: str) -> int:
    try:
        worker = _worker()
    except channel.WorkerGoneError:
        channel.stop_here()
        raise
    if worker is None:
        from matins.core.errors import InputError
        from matins.core.steps.plain_sleep import plain_sleep

        try:
            plain_sleep(spelled)
        except InputError as error:
            return _complain(str(error), 2)
    elif worker.request(b"sleep", as_bytes(spelled[:200]), _parent(), _caller(), b"") != [b"ok"]:
        channel.stop_here()
    return 0


def fail_run(cause: str) -> None:
    """Outside a run it does nothing."""
    if worker := _worker():
        worker.request(b"fail", as_bytes(cause))


def _worker() -> Connection | None:
    worker = Connection(address) if (address := os.environ.get(ADDRESS)) else None
    return None if worker is None or worker.is_over else worker


def _parent() -> bytes:
    return as_bytes(os.environ.get(STEP_KEY, ""))


def _caller() -> bytes:
    return b"%d" % os.getpid()


def _run(name: str, command: list[str], key: str, *, held: bool) -> tuple[int, bytes, str]:
    """Its exit code, its output if that is `held` back, and why it failed."""
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe:  # noqa: PTH123
        try:
            actions = [(os.POSIX_SPAWN_DUP2, writing, 1)] if held else []
            variables = {**os.environ, STEP_KEY: key}
            pid = os.posix_spawnp(command[0], command, variables, file_actions=actions, setsigdef=[_SIGPIPE])
        except (OSError, ValueError) as error:
            cause = f"Step {name!r} could not start {command[0]!r}: {getattr(error, 'strerror', error)}."
            cause += " For a whole command line, write: -- sh -c '…'" * (" " in command[0])
            return _complain(cause, 127 if isinstance(error, FileNotFoundError) else 126), b"", cause
        finally:
            os.close(writing)
        output = pipe.read(MAX_VALUE + 1)
    if len(output) > MAX_VALUE:
        os.kill(pid, _SIGKILL)
        cause = f"The output of step {name!r} {channel.TOO_LARGE}"
        return _complain(cause), b"", cause
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    code = 128 - code if code < 0 else code  # as a shell says it
    return code, output, f"It exited with code {code}." if code else ""


def _print(output: bytes, code: int) -> int:
    sys.stdout.buffer.write(output)
    sys.stdout.flush()
    return code


def _complain(cause: str, code: int = 1) -> int:
    print(f"Error: {cause or 'The run has ended.'}", file=sys.stderr)
    return code
