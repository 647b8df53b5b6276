"""Files, by their content's hash: in chunks in the store, or in a bucket. None is ever held whole in memory."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import file_digest
from typing import IO

from matins.core.errors import FileStoreError, NotFoundError
from matins.core.model.file import File, media_type_of, spelled_size
from matins.core.model.ids import new_token
from matins.core.settings.files import Files as Config
from matins.store import bucket
from matins.store.leases import Lease
from matins.store.repository import Repository, text

_CHUNK = 128 << 10


class Files(Repository):
    def put(self, config: Config, name: str, source: IO[bytes]) -> File:
        """It is kept for an hour, unless something holds it by then. `source` must not change meanwhile."""
        source.seek(0)
        hash, size = file_digest(source, "sha256").hexdigest(), source.tell()  # type: ignore[call-overload]
        source.seek(0)
        in_store = {"chunks": math.ceil(size / _CHUNK), "most": config.max_size}
        # Each upload has a name of its own, so that deleting an earlier one cannot hit it.
        place = {"object": f"{config.url.rstrip('/')}/{hash}-{new_token()}"} if config.url else in_store
        state, *object = map(text, self._call("files/reserve", hash=hash, size=size, **place))
        if state == "full":
            raise FileStoreError(
                f"The store keeps {spelled_size(config.max_size)} of files, and has no room for {spelled_size(size)}. "
                "Under [files], raise max_size or name a bucket."
            )
        if state == "wanted":
            if url := object[0]:
                bucket.put(config, url, source, size)
            else:
                for number, chunk in enumerate(iter(lambda: source.read(_CHUNK), b"")):
                    self._call("files/write", [chunk], hash=hash, number=number)
            if not self._call("files/write", hash=hash):
                raise FileStoreError("Storing it took too long.")
        return File(name=name, size=size, media_type=media_type_of(name), sha256=hash)

    def read(self, config: Config, file: File) -> Iterator[bytes]:
        fields = self._hash(self._keys.file + file.sha256)
        if "stored" in fields and "object" in fields:
            yield from bucket.read(config, fields["object"])
            return
        for number in range(math.ceil(file.size / _CHUNK)):
            if not (chunk := self._read("GET", f"{self._keys.file_chunk}{file.sha256}:{number}")):
                raise NotFoundError(f"The file {file.name} is no longer kept.")
            yield chunk

    def give_to_run(self, lease: Lease, files: Sequence[File]) -> bool:
        """False if the run was taken back."""
        listed = json.dumps([dict(each) for each in files])
        hashes = " ".join(each.sha256 for each in files)
        return bool(
            self._call("runs/keep_files", id=lease.id, token=lease.token, files=listed, hashes=hashes)
        )

    def sweep(self) -> tuple[int, list[str]]:
        """How many files it has dropped, and objects that are to be deleted."""
        dropped, objects = self._call("files/sweep", deleted=[])
        return dropped, list(map(text, objects))

    def delete_object(self, config: Config, url: str) -> None:
        with suppress(NotFoundError):
            bucket.delete(config, url)
        self._call("files/sweep", deleted=[url])
