"""The errors that users see. Each message names the cause and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class MatinsError(Exception):
    """The work could not be done."""

    exit_code = 1

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field  # the option that it is about, if any


class NotFoundError(MatinsError):
    """No such job, run or entry."""


class ConflictError(MatinsError):
    """The record has changed since the caller read it, or is in no state for this. Nothing was stored."""


class InputError(MatinsError):
    """Bad input. Nothing was stored."""

    exit_code = 2


class ForbiddenError(InputError):
    """This caller may not do that."""


class BusyError(MatinsError):
    """Too much is waiting already."""


class FileStoreError(MatinsError):
    """There is no room for a file, or its bucket cannot be reached."""


class NotInstalledError(MatinsError):
    """This needs more than matins-slim has."""


class StoreUnavailableError(MatinsError):
    """The store cannot be reached, or takes no writes just now."""

    exit_code = 3


class StoreFullError(StoreUnavailableError):
    """The store takes no new work. It can still be read and emptied, and work that has begun can end."""


class BrokerUnavailableError(StoreUnavailableError):
    """A separate broker cannot be reached or is full. The store itself is not affected."""


class EarlierReleaseError(StoreUnavailableError):
    """The store cannot be migrated until the roles of an earlier release have stopped."""


@contextmanager
def about_field(field: str) -> Iterator[None]:
    """Bad input inside the block is about this option."""
    try:
        yield
    except InputError as error:
        error.field = error.field or field
        raise
