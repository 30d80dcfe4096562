"""gpg is told only a number. This picks the number, and keeps the cause for the user to read."""

import time
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from pinfold import errors
from pinfold.cks import errors as own_errors
from pinfold.common.files import write_durably
from pinfold.common.locking import exclusive
from pinfold.common.moments import moment
from pinfold.common.refusals import one_line

LOG = "errors.log"
MAX_LINES = 100
_MAX_CAUSE = 500  # characters


class Code(IntEnum):
    """As libgpg-error numbers them."""

    GENERAL = 1
    PUBKEY_ALGO = 4
    DIGEST_ALGO = 5
    BAD_SECKEY = 7
    NO_SECKEY = 17
    NOT_FOUND = 27
    INV_VALUE = 55
    NOT_SUPPORTED = 60
    TOO_LARGE = 67
    BAD_PIN = 87
    NOT_TRUSTED = 98
    CANCELED = 99
    CARD = 108
    CARD_NOT_PRESENT = 112
    CONFIGURATION = 115
    FORBIDDEN = 251
    UNKNOWN_COMMAND = 275
    TRY_LATER = 312
    NO_SERVICE = 318
    EXISTS = 32803


class CardError(errors.Refused):
    def __init__(self, code: Code, cause: str) -> None:
        super().__init__(one_line(cause))
        self.code = code


class Absent(CardError):
    """gpg probes for things that a card may lack, so this answer is not logged."""


_CODES: dict[type[Exception], Code] = {
    own_errors.WrongPassword: Code.BAD_PIN,
    own_errors.CodeNeeded: Code.BAD_PIN,
    own_errors.BackedOff: Code.TRY_LATER,
    own_errors.PolicyRefused: Code.FORBIDDEN,
    own_errors.UnknownKey: Code.NO_SECKEY,
    own_errors.BadQuote: Code.NOT_TRUSTED,
    errors.RateLimited: Code.TRY_LATER,
    errors.Conflict: Code.TRY_LATER,
    errors.ServiceUnavailable: Code.NO_SERVICE,
    errors.DeviceUnavailable: Code.NO_SERVICE,
    errors.TooLarge: Code.TOO_LARGE,
    errors.InputError: Code.INV_VALUE,
    errors.Refused: Code.CARD,
}


def code_of(error: Exception) -> Code:
    if isinstance(error, CardError):
        return error.code
    return next((_CODES[kind] for kind in type(error).__mro__ if kind in _CODES), Code.GENERAL)


def cause_of(error: Exception) -> str:
    """Only our own messages, and the system's, are known to hold no secret."""
    if not isinstance(error, errors.PinfoldError | OSError):
        return f"the daemon failed with {type(error).__name__}"
    return "".join(c if c.isprintable() else "?" for c in str(error)[:_MAX_CAUSE])


def record(folder: Path, error: Exception) -> None:
    """A log that cannot be written must not hide the error itself."""
    with suppress(OSError, errors.Refused):
        if folder.is_dir():
            with exclusive(folder / "log.lock"):
                lines = [*logged(folder), f"{moment(int(time.time()))}: {cause_of(error)}"]
                write_durably(folder / LOG, [f"{line}\n".encode() for line in lines[-MAX_LINES:]])


def logged(folder: Path) -> list[str]:
    """Oldest first."""
    try:
        with (folder / LOG).open(encoding="utf-8", errors="replace") as file:
            return file.read(2 * MAX_LINES * _MAX_CAUSE).splitlines()
    except OSError:
        return []
