"""What a store can refuse, beyond the errors that every system shares."""

from pinfold.errors import BadQuote as BadQuote
from pinfold.errors import InputError, Refused, ServiceUnavailable


class WrongPassword(Refused):
    """Or a wrong code, or an unknown user."""

    seconds = 0  # until the next try


class BackedOff(Refused):
    """The last try was wrong, and it is too soon for another. This one was not checked."""

    retry = True
    seconds = 0


class CodeNeeded(Refused):
    """The password is right, and the account also wants a one-time code."""


class PolicyRefused(Refused):
    """A key's policy, a delegation or a time lock forbids this."""


class UnknownKey(InputError):
    """The user has no key with that id or label."""


class StaleQuote(ServiceUnavailable):
    """The enclave no longer has the channel key that the request is for."""

    is_routine = True  # so a server does not report it
