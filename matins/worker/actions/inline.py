"""A Python function in the worker's own thread: quick to start, but it cannot be killed."""

import sys
import threading
import traceback
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from matins.core.lifecycle import SUPERVISED
from matins.core.logs import log
from matins.core.model.ids import derive
from matins.core.model.run import Result
from matins.core.settings.places import workdir
from matins.core.steps.link import Paused, inside_worker
from matins.runs.attempt import Attempt, RunError, StoppedError
from matins.runs.environment import worker_variables
from matins.runs.journal_access import DirectLink
from matins.worker.actions.call import call_action
from matins.worker.actions.call_main import invoke
from matins.worker.actions.inline_guard import guard

_path_lock = threading.Lock()


def inline_action(attempt: Attempt) -> Result:
    if attempt.contained:
        return _in_a_child(attempt)
    module, _, function = (attempt.job.call or "").partition(":")

    def guarded() -> bytes:
        with guard.calling(module):
            return invoke(_load(module, workdir(attempt.job)), function, attempt.job.args)

    return call_here(attempt, guarded)


def call_here(attempt: Attempt, call: Callable[[], bytes]) -> Result:
    inside_worker.set(DirectLink(attempt))
    try:
        attempt.output.write(call())
    except BaseException as error:  # sys.exit() must end the run, and not the worker's thread
        if attempt.journal.pause or isinstance(error, Paused):
            raise StoppedError(attempt.stop_reason or "paused") from None
        if isinstance(error, SystemExit) and not error.code:
            return Result("ok")
        attempt.stderr.write(traceback.format_exc().encode(errors="replace"))
        raise RunError(
            f"It raised {''.join(traceback.format_exception_only(error)).strip()[:1000]}"
        ) from None
    return Result("ok")


def _in_a_child(attempt: Attempt) -> Result:
    log.warning("inline function run in a child process", job_id=attempt.run.job_id, run_id=attempt.run.id)
    attempt.note("A worker died or froze while this function ran inline, so it runs in a child process.")
    # Inline, it could read all of the worker's variables.
    own = {name: value for name, value in worker_variables().items() if name != SUPERVISED}
    attempt.variables = own | attempt.variables
    return call_action(attempt)


@lru_cache(maxsize=1024)
def _load(name: str, folder: Path) -> ModuleType:
    with guard.importing():
        return _import(name, folder)


def _import(name: str, folder: Path) -> ModuleType:
    invalidate_caches()
    top = name.partition(".")[0]
    local = PathFinder.find_spec(top, [str(folder)])
    if local is None:
        return import_module(name)
    with _path_lock:
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # for the module's own imports
        usual = getattr(sys.modules.get(top), "__spec__", None) or PathFinder.find_spec(top)
        if local.origin and usual and usual.origin != local.origin:
            # Another job's workdir, or a library, has a module of this name. This job must get its own.
            package = f"_matins_workdir_{derive(folder)}"
            sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(folder)]
            name = f"{package}.{name}"
    return import_module(name)
