"""A message's files, as a send needs them: to read, or to link to."""

import hmac
import os
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Protocol
from urllib.parse import quote

from matins.core.errors import FileStoreError, NotFoundError
from matins.core.model.file import File
from matins.core.model.time import SECOND, millis
from matins.core.settings import Settings
from matins.delivery.links import web_address
from matins.delivery.platforms.errors import PermanentError, TransientError
from matins.store import Store


class Attachments(Protocol):
    def open(self, file: File) -> IO[bytes]: ...
    def url(self, file: File) -> str | None: ...


class StoredAttachments:
    def __init__(self, store: Store, settings: Settings, run_id: str) -> None:
        self._store, self._settings, self._run_id = store, settings, run_id

    def open(self, file: File) -> IO[bytes]:
        """A copy on disk, so that a slow platform keeps no connection to the bucket open."""
        with ExitStack() as unless_read:
            copy = unless_read.enter_context(tempfile.TemporaryFile())
            try:
                copy.writelines(self._store.files.read(self._settings.files, file))
            except FileStoreError as error:
                raise TransientError(str(error)) from None
            except NotFoundError as error:
                raise PermanentError(str(error)) from None
            unless_read.pop_all()
            return copy

    def url(self, file: File) -> str:
        until = (self._store.now() + millis(self._settings.files.link_for)) // SECOND
        code = f"{until}-{_signature(self._store, self._run_id, file.name, until)}"
        return f"{web_address(self._settings.web, self._store.fleet)}/files/{self._run_id}/{code}/{quote(file.name)}"


class LocalAttachments:
    def __init__(self, paths: dict[File, Path]) -> None:
        self._paths = paths

    def open(self, file: File) -> IO[bytes]:
        return self._paths[file].open("rb")

    def url(self, file: File) -> None:
        return None


def check_link(store: Store, run_id: str, code: str, name: str) -> None:
    until, _, signature = code.partition("-")
    with suppress(ValueError, TypeError):
        if hmac.compare_digest(signature, _signature(store, run_id, name, int(until[:20]))):
            if int(until) * SECOND < store.now():
                raise NotFoundError(
                    f"This link has expired. While its run is kept, use: matins files {run_id} --save ."
                )
            return
    raise NotFoundError("No file has this link. It may be cut short.")


def _signature(store: Store, run_id: str, name: str, until: int) -> str:
    key = store.fleet.secret("files", lambda: os.urandom(32).hex())
    signed = f"{run_id}/{until}/{name}".encode(errors="replace")
    return hmac.new(key.encode(), signed, "sha256").hexdigest()[:32]
