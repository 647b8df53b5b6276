"""Runs' files, and each job's figures."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

from matins.client.arguments import Tags, tags_in
from matins.client.runs import RunMethods
from matins.client.search import When, moment_meant
from matins.client.selection import matching
from matins.core.errors import InputError, NotFoundError
from matins.core.model.base import did_you_mean, quoted
from matins.core.model.file import File
from matins.core.model.stats import Stats
from matins.store.repository import PAGE


class ResultMethods(RunMethods):
    def files(self, run_id: str, *, save: str | os.PathLike[str] | None = None) -> list[File]:
        """With `save`, they are also written into that folder. No file there is overwritten."""
        run = self.get_run(run_id)
        if save is not None and run.files:
            self._save(run.files, Path(save))
        return run.files

    def read_file(self, run_id: str, name: str) -> Iterator[bytes]:
        """One of a run's files, in pieces."""
        return self._store.files.read(self._settings.current.files, self._file(run_id, name))

    def stats(
        self, job: str | None = None, *, since: When = "30d", tag: Tags = None, tenant: str | None = None
    ) -> list[Stats]:
        """One record for each job, in whole UTC days. For one job, it also has the days."""
        start = moment_meant(since, self._lookup.now(), "UTC", "since")
        lookup, tags = self._lookup_within(tenant), tags_in(tag)
        if job is not None and tags:
            raise InputError("Give either a job or a tag, and not both.", field="tag")
        jobs = iter([lookup.stored(job)]) if job is not None else matching(lookup, tags)
        jobs, found = chain(jobs, () if job or tags else lookup.open().jobs.hidden()), []
        while page := list(islice(jobs, PAGE)):
            found += self._store.stats.of(page, start, by_day=job is not None)
        return found

    def _file(self, run_id: str, name: str) -> File:
        run = self.get_run(run_id)
        files = {each.name: each for each in run.files}
        if name not in files:
            hint = did_you_mean(name, files) or f" `matins files {run.id}` shows those that it has."
            raise NotFoundError(f"Run {run.id} has no file {quoted(name)}.{hint}")
        return files[name]

    def _save(self, files: list[File], folder: Path) -> None:
        if taken := next((each.name for each in files if os.path.lexists(folder / each.name)), None):
            raise InputError(
                f"{folder / taken} exists, so nothing was saved. Name another folder.", field="save"
            )
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for file in files:
                with (folder / file.name).open("xb") as sink, ExitStack() as unless_whole:
                    unless_whole.callback((folder / file.name).unlink)
                    sink.writelines(self._store.files.read(self._settings.current.files, file))
                    unless_whole.pop_all()
        except OSError as error:
            raise InputError(
                f"Cannot write to {folder}: {error.strerror}. Name another folder.", field="save"
            ) from None
