"""The errors that every system shares. A message is one line and never holds a secret."""

__all__ = [
    "BadQuote",
    "Conflict",
    "DeviceFailed",
    "DeviceUnavailable",
    "InputError",
    "NewerFormat",
    "PinfoldError",
    "RateLimited",
    "Refused",
    "ServiceUnavailable",
    "StoreDamaged",
    "StoreRolledBack",
    "TooLarge",
    "Unauthorized",
]


class PinfoldError(Exception):
    """Anything that Pinfold raises on purpose."""

    retry = False  # whether the same call, unchanged, may succeed later


class InputError(PinfoldError, ValueError):
    """The request made no sense. Commands exit with status 2."""


class NewerFormat(InputError):
    """The data was written by a later version of Pinfold."""


class TooLarge(InputError):
    """The request is over a service's limit of size."""


class Refused(PinfoldError):
    """The request was understood, and could not be granted. Commands exit with status 1."""


class StoreDamaged(Refused):
    """Stored data is missing, or fails its check."""


class StoreRolledBack(Refused):
    """Stored data is older than the trusted hardware knows it to be."""


class BadQuote(Refused):
    """The other party is not the enclave or device that is trusted. No secret was sent to it."""


class DeviceUnavailable(Refused):
    """A trusted device does not answer."""

    retry = True


class DeviceFailed(UserWarning):
    """A device does not answer, and its fleet goes on without it."""


class Conflict(Refused):
    """Another request changed the same thing first."""

    retry = True


class ServiceUnavailable(Refused):
    """A service cannot be reached, or cannot do this now."""

    retry = True


class RateLimited(ServiceUnavailable):
    """A service has had too many requests from this account or address."""

    seconds = 1  # to wait


class Unauthorized(Refused):
    """The request lacks the token of the account that it is about."""
