"""Why a store does not open. An operation on a file fails with the OSError that POSIX gives it."""

import os

from pinfold.errors import Refused


class WrongPassword(Refused):
    """The password does not open the master key."""


class WrongAnchor(Refused):
    """The anchor is missing, belongs to another store, or is older than this one."""


class StoreInUse(Refused):
    """The store, or its anchor, is mounted or open elsewhere."""

    retry = True


def failure(code: int) -> OSError:
    return OSError(code, os.strerror(code))
