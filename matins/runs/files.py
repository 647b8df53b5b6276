"""A run's files: those that it leaves in its folder, and those that `--attach` names."""

import glob
import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from pathlib import Path, PurePosixPath
from typing import IO

from matins.core import run_context
from matins.core.errors import FileStoreError, InputError, MatinsError
from matins.core.model.file import MAX_FILES, File, plain_name, spelled_size
from matins.core.model.ids import new_token
from matins.core.settings.files import Files as Config
from matins.core.settings.places import workdir
from matins.runs.journal import Owner
from matins.runs.scratch import scratch_folder
from matins.store.files import Files

LARGEST_IN_BUCKET = 5 * 10**9


class RunFiles:
    def __init__(self, owner: Owner, store: Files, config: Config) -> None:
        self._owner, self._store, self._config = owner, store, config
        self._made = False
        self.folder = f"{scratch_folder()}/matins-files-{new_token()}"  # made when it is first needed
        self.left_out: list[str] = []  # each a sentence
        self.refused = False  # one was wanted, and was left out
        self.lost = ""  # why one could not be stored
        self.largest = LARGEST_IN_BUCKET if config.url else config.max_size
        self._step_lock = threading.Lock()
        self._at_last_step: list[tuple[Path, int, int]] = []

    def make_folder(self) -> Path:
        (folder := Path(self.folder)).mkdir(0o700, parents=True, exist_ok=True)
        self._made = True
        return folder

    def remove_folder(self) -> None:
        if self._was_made():
            run_context.asked_for.discard(self.folder)
            shutil.rmtree(self.folder, ignore_errors=True)

    def _was_made(self) -> bool:
        """Known without a look at the disk, which would cost a busy worker more than an empty run does."""
        return self._made or self.folder in run_context.asked_for

    def restore(self) -> None:
        """What the run had made, since its finished steps will not make it again."""
        for file in self._owner.run.files if self._owner.run.has_journal else ():
            (path := self.make_folder() / (file.place or file.name)).parent.mkdir(parents=True, exist_ok=True)
            self.fetch(file, path)

    def fetch(self, file: File, path: Path) -> None:
        def copy() -> None:
            with path.open("wb") as sink:
                sink.writelines(self._store.read(self._config, file))

        self._owner.call_store(copy)

    def store(self, name: str, source: IO[bytes]) -> File:
        return self._owner.call_store(partial(self._store.put, self._config, name, source))

    def add(self, path: Path) -> None:
        """A file from elsewhere, as it is now."""
        if not path.is_relative_to(folder := self.make_folder().resolve()):
            shutil.copyfile(path, Path(tempfile.mkdtemp(dir=folder), path.name))

    def keep(self, *, attached_too: bool) -> tuple[File, ...]:
        """Store them, and give them to the run."""
        owner, kept = self._owner, dict[str, File]()
        found = self._found(attached_too)
        for root, path in islice(found, MAX_FILES):
            file = self._stored(root, path)
            if file and not (file.name in kept and kept[file.name].sha256 == file.sha256):
                name = _free_name(file.name, kept.__contains__)
                place = str(path.relative_to(root)) if root == Path(self.folder) else name
                moved = {"place": place} if place != name and place.isprintable() else {}
                kept[name] = file.model_copy(update={"name": name} | moved)
        if next(found, None):
            self.left_out.append(
                f"A run can have {MAX_FILES} files, so the rest are left out. Put them in an archive."
            )
        if kept or owner.run.files:
            owner.call_store(partial(self._store.give_to_run, owner.lease, [*kept.values()]))
            owner.run = owner.run.model_copy(update={"files": [*kept.values()]})
        return tuple(kept.values())

    def keep_for_step(self) -> None:
        """Before a step is recorded: should the worker then die, no later attempt would make its files again."""
        if not self._was_made():
            return
        with self._step_lock:
            found = []
            for _, path in islice(self._found(attached_too=False), MAX_FILES):
                with suppress(OSError):
                    found.append((path, (status := path.lstat()).st_size, status.st_mtime_ns))
            if found != self._at_last_step:
                told = [*self.left_out], self.refused, self.lost
                self.keep(attached_too=False)
                self.left_out, self.refused, self.lost = told  # only what holds at the run's end is told
                self._at_last_step = found

    def _found(self, attached_too: bool) -> Iterator[tuple[Path, Path]]:
        """Each with the folder that it must lie in."""
        if self._was_made() and not Path(self.folder).is_symlink():
            for place, folders, names in os.walk(self.folder):
                folders.sort()
                links = [each for each in folders if Path(place, each).is_symlink()]
                yield from ((Path(self.folder), Path(place, name)) for name in sorted(names + links))
        root, seen = None, set()
        for pattern in self._owner.job.attach if attached_too else ():
            root = root or workdir(self._owner.job)
            # As in a shell, a pattern leaves hidden files alone.
            paths = [root / each for each in sorted(glob.glob(pattern, root_dir=root, recursive=True))]  # noqa: PTH207
            if not (paths := [each for each in paths if not each.is_dir()]):
                hint = f". For a folder's files, write {pattern}/*" * os.path.isdir(root / pattern)  # noqa: PTH112
                self.left_out.append(f"No file matches --attach {pattern}{hint}")
                self.refused = True
            yield from ((root, each) for each in paths if each not in seen)
            seen.update(paths)

    def _stored(self, root: Path, path: Path) -> File | None:
        name, real = plain_name(path.name), Path(os.path.realpath(path))
        try:
            if not real.is_relative_to(os.path.realpath(root)):
                raise InputError("it is a link that leads outside its folder.")
            if not stat.S_ISREG((status := real.stat()).st_mode):
                raise InputError("it is not a regular file.")
            if status.st_size > self.largest:
                advice = (
                    "Split it." if self._config.url else "Under [files], raise max_size or name a bucket."
                )
                raise FileStoreError(
                    f"It has {spelled_size(status.st_size)}, and the limit is {spelled_size(self.largest)}. {advice}"
                )
            # A copy, since a process that the run has left behind may still be writing.
            with real.open("rb") as source, tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(source, copy)
                return self.store(name, copy)
        except (MatinsError, OSError) as error:
            cause = (
                f"{error.strerror}."
                if isinstance(error, OSError)
                else self._owner.masker.everything(str(error))
            )
            self.left_out.append(f"{name} is left out: {cause}")
            self.refused = True
            self.lost = self.lost if isinstance(error, InputError) else self.left_out[-1]
            return None


def _free_name(name: str, is_taken: Callable[[str], bool]) -> str:
    path = PurePosixPath(name)
    names = (f"{path.stem}-{number}{path.suffix}" if number > 1 else name for number in count(1))
    return next(each for each in names if not is_taken(each))
