"""Lays a run's input out as files: its event's payload, or the output, files and state of each of its leaders."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matins.core.errors import InputError
from matins.core.model.file import File, plain_name
from matins.core.model.run import MAX_WHOLE, NotKept
from matins.runs.files import RunFiles
from matins.store.inputs import Input, Leader


class Part(NamedTuple):
    path: Path
    leader: Leader | None


class Inputs:
    def __init__(self, stored: Sequence[Input]) -> None:
        self.stored = stored
        self.parts: list[Part] = []
        self.file: Path | None = None  # with all of them, one after another

    def lay_out(self, folder: Path, files: RunFiles) -> dict[str, str]:
        """Returns the variables that lead there."""
        (leaders := folder / "leaders").mkdir()
        for each in self.stored:
            path = (
                _leaders_folder(leaders, each.leader, files) / "output" if each.leader else folder / "input"
            )
            if isinstance(each.content, NotKept):
                raise InputError(_not_kept(each.content.size))
            if isinstance(each.content, File):
                files.fetch(each.content, path)
            else:
                path.write_bytes(each.content)
            self.parts.append(Part(path, each.leader))
        self.file = self.parts[0].path if len(self.parts) == 1 else self._joined(folder / "input")
        states = [each.leader.state for each in self.parts if each.leader]
        state = next((each for each in states if each != "ok"), "ok" if states else "")
        return {
            "MATINS_INPUT_FILE": str(self.file),
            "MATINS_INPUTS": str(leaders),
            "MATINS_LEADER_STATE": state,
        }

    def _joined(self, path: Path) -> Path:
        with path.open("wb") as sink:
            for part in self.parts:
                with part.path.open("rb") as source:
                    shutil.copyfileobj(source, sink)
                    source.seek(max(source.tell() - 1, 0))
                    sink.write(b"" if source.read() in (b"", b"\n") else b"\n")
        return path


def _leaders_folder(leaders: Path, leader: Leader, files: RunFiles) -> Path:
    folder = leaders / plain_name(leader.job_name or leader.job_id)
    folder = leaders / leader.job_id if folder.exists() else folder
    (folder / "files").mkdir(parents=True)
    (folder / "run.json").write_bytes(leader.model_dump_json().encode())
    for file in leader.files:
        files.fetch(file, folder / "files" / file.name)
    return folder


def _not_kept(size: int) -> str:
    cause = f"It was not started, since the job that it follows printed {size:,} bytes"
    if size <= MAX_WHOLE:
        return f"{cause} in a run that began with no follower, and so was not kept whole. Run that job again."
    return f"{cause}, which could not be kept whole. Under [files], raise max_size or name a bucket."
