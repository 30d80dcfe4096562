"""What a service can refuse, beyond the errors that every system shares."""

from pinfold.errors import BadQuote as BadQuote
from pinfold.errors import InputError, Refused, ServiceUnavailable


class BadCiphertext(Refused):
    """It has been altered, or is another tenant's or another key's."""


class KeyRevoked(Refused):
    """The HSM's log shows that someone else could reach the key."""


class TamperingDetected(Refused):
    """The HSM's log does not bear out an operation, so its result was withheld."""


class TokenFull(Refused):
    """The token has no room for another key."""


class UnknownKey(InputError):
    """The tenant has no key of that name."""


class SessionLost(ServiceUnavailable):
    """The commander no longer has the session, or what it held."""
