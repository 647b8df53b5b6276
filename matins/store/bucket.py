"""An S3-compatible bucket. An object is named by its whole URL, so files stay readable when `[files] url` changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from importlib.util import find_spec
from typing import IO, Any
from urllib.parse import urlsplit

from matins.core.errors import FileStoreError, NotFoundError
from matins.core.settings.files import Files

_PART = 5 << 20  # the smallest that S3 takes
_MOST_PARTS = 10_000


def put(config: Files, url: str, source: IO[bytes], size: int) -> None:
    with _bucket(config, url) as (bucket, path):
        bucket.put(path, source, chunk_size=max(_PART, size // _MOST_PARTS + 1), max_concurrency=1)


def read(config: Files, url: str) -> Iterator[bytes]:
    with _bucket(config, url) as (bucket, path):
        yield from map(bytes, bucket.get(path).stream(min_chunk_size=1 << 20))


def delete(config: Files, url: str) -> None:
    with _bucket(config, url) as (bucket, path):
        bucket.delete(path)


@contextmanager
def _bucket(config: Files, url: str) -> Iterator[tuple[Any, str]]:
    if not find_spec("obstore"):
        raise FileStoreError(
            "A bucket needs an extra. Install Matins with it: pip install '.[s3]' in the checkout."
        )
    from obstore.exceptions import BaseError
    from obstore.store import S3Store

    place = urlsplit(url)
    given: dict[str, Any] = {
        "endpoint": config.endpoint,
        "region": config.region,
        "access_key_id": config.access_key and config.access_key.get_secret_value(),
        "secret_access_key": config.secret_key and config.secret_key.get_secret_value(),
    }
    try:
        yield (
            S3Store(
                place.netloc,
                client_options={"allow_http": True, "timeout": timedelta(hours=1)},
                retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=30)},
                **{name: value for name, value in given.items() if value},
            ),
            place.path.lstrip("/"),
        )
    except FileNotFoundError:
        raise NotFoundError(f"There is no such bucket or object: {url}") from None
    except (BaseError, OSError) as error:
        raise FileStoreError(
            f"The bucket {place.netloc} cannot be used: {str(error).splitlines()[0][:300]}"
        ) from None
