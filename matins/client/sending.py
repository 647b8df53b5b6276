"""Sending a text or files straight away."""

import os
import stat
from collections.abc import Sequence
from hashlib import file_digest
from pathlib import Path

from matins.client.arguments import reference
from matins.client.base import ClientBase
from matins.core.distribution import require_extra
from matins.core.errors import InputError
from matins.core.model.base import well_formed
from matins.core.model.entry import Receipt
from matins.core.model.file import File, media_type_of, plain_name, spelled_size
from matins.core.model.target import Target


class SendingMethods(ClientBase):
    def send(
        self,
        target: str,
        text: str = "",
        *,
        markdown: bool = False,
        files: Sequence[str | os.PathLike[str]] = (),
    ) -> list[Receipt]:
        """Send from this process, once, with no entry and no retry. Returns what each place answered."""
        from matins.delivery.immediate import send_now

        if markdown:
            require_extra("markdown", "Sending Markdown")
        self._lookup.open()
        routing = self._router.checked([reference(target)])
        if routing.nowhere or not routing.targets:
            raise InputError(
                " ".join(routing.nowhere) or "`local` sends nothing. Name a target, such as ntfy:TOPIC."
            )
        if not (text.strip() or files):
            raise InputError("There is nothing to send. Give some text, or a file.")
        paths = {
            _described(Path(each)): Path(each)
            for each in ([files] if isinstance(files, str | os.PathLike) else files)
        }
        for each in routing.targets if paths else ():
            self._check_fit(each, list(paths))
        return [
            send_now(
                self._adapters,
                self._store.pacing,
                self._settings.masker,
                each,
                well_formed(text),
                markdown,
                paths,
            )
            for each in routing.targets
        ]

    def _check_fit(self, target: Target, files: list[File]) -> None:
        """With no run to keep it, a file can have no link."""
        from matins.delivery.transmission import files_that_fit

        adapter = self._adapters.get(target.platform)
        if adapter and (fitting := files_that_fit(adapter, target, files)) != files:
            most, first = adapter.largest_file(target), next(each for each in files if each not in fitting)
            limit = f"files of up to {spelled_size(most)}" if most else "only links to files"
            raise InputError(
                f"{target.label} takes {limit}, so {first.label} was not sent. A job with --attach sends a link."
            )


def _described(path: Path) -> File:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path} is not a file. Put a folder in an archive.")
        with path.open("rb") as file:
            hash, name = file_digest(file, "sha256").hexdigest(), plain_name(path.name)
            return File(name=name, size=file.tell(), media_type=media_type_of(name), sha256=hash)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
