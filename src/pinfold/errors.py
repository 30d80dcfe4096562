"""The errors that every system shares. A message is one line and never holds a secret."""

__all__ = [
    "DeviceUnavailable",
    "InputError",
    "NewerFormat",
    "PinfoldError",
    "Refused",
    "StoreDamaged",
    "StoreRolledBack",
]


class PinfoldError(Exception):
    """Anything that Pinfold raises on purpose."""


class InputError(PinfoldError, ValueError):
    """The request made no sense. Commands exit with status 2."""


class NewerFormat(InputError):
    """The data was written by a later version of Pinfold."""


class Refused(PinfoldError):
    """The request was understood, and could not be granted. Commands exit with status 1."""


class StoreDamaged(Refused):
    """Stored data is missing, or fails its check."""


class StoreRolledBack(Refused):
    """Stored data is older than the trusted hardware knows it to be."""


class DeviceUnavailable(Refused):
    """A trusted device does not answer."""
