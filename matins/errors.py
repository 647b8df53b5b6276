"""The errors that users see. Each message names the cause and the fix."""


class MatinsError(Exception):
    """The work could not be done."""

    exit_code = 1


class NotFoundError(MatinsError):
    """No such job, run or entry."""


class InputError(MatinsError):
    """Bad input. Nothing was stored."""

    exit_code = 2


class StoreUnavailableError(MatinsError):
    """The store cannot be reached, or takes no writes just now."""

    exit_code = 3
