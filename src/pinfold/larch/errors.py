"""What can go wrong with a login, beyond the errors that every system shares."""

from pinfold.errors import InputError, Refused


class UnknownAccount(InputError):
    """The vault has no account of that name."""


class Rejected(Refused):
    """A log refuses a request that does not follow the protocol."""


class PolicyRefused(Refused):
    """A log refuses a login that is against the user's own policy."""


class LogCheated(Refused):
    """A log's answer does not follow the protocol. It was not used."""


class OutOfPresignatures(Refused):
    """FIDO2 logins must wait until new presignatures have passed their objection period."""

    retry = True
    resumes_at = 0  # in Unix seconds


class LogWarning(UserWarning):
    """A log is left out, or holds something that its user should look at."""
